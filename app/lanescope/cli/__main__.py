"""`python -m lanescope.cli` is `lanescope`."""

import sys

from lanescope.cli.main import main

sys.exit(main())
