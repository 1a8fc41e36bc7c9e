"""What the views of lanes, code, the machine and memory share."""
