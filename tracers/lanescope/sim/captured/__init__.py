"""Runs captured dispatches again in the simulator: see `replaying.replay_trace`."""
