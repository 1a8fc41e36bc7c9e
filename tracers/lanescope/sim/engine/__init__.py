"""Runs one dispatch, with lanes as the numpy axis. `run.run_job` is the way in."""
