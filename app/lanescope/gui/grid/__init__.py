"""The Grid view: every work-group of a dispatch, as a map."""
