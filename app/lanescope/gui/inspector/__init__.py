"""The inspector pages for the run as a whole: commands, calls, findings and statistics."""
