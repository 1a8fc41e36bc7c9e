"""The Occupancy view: the machine, residency over time, and its limits."""
