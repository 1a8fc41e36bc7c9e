"""The Occupancy view: the machine, residency over time, its limits and a roofline."""
