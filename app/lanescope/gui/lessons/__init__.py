"""The list of lessons, and the panel that shows the current step of one."""
