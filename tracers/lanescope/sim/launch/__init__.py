"""Launch files: `reading.read_launch` gives a `model.Launch`, and `simulate.simulate` runs it."""
