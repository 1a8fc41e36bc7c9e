import gc
import signal

# A shell starts background jobs with SIGINT ignored, and the programs that tests interrupt would
# inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Python's usual search for garbage, among all that the tests import, took a fifth of their time.
gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()
