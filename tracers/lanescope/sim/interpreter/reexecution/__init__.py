"""Register values on demand: one work-group is run again along its recorded steps."""
