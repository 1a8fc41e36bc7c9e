"""One file for each kind of finding. Its `find(analysis)` yields the findings of that kind."""
