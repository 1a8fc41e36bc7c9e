"""One file for each kind of finding. Its `find(run)` yields the findings of that kind."""
