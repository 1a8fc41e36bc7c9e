"""One file for each kind of finding. Its `find(subject)` yields those of one dispatch."""
