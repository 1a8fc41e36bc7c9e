"""Recording real programs: the launcher, the tracers' C sources and the reader of their logs."""
