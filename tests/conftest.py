import os
import signal

from lanescope.spirv.blame import TRACEBACKS

os.environ[TRACEBACKS] = "1"  # so that no test can take a bug of ours for a refusal

# A shell starts background jobs with SIGINT ignored, and the programs that tests interrupt would
# inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
