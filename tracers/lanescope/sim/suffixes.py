"""The endings of what can be simulated. Asking for them loads none of the simulator."""

LAUNCH_FILES = (".toml", ".sim", ".tcf")
PROGRAMS = (".cl", ".cu", ".clcpp", ".comp", ".glsl", ".spv", ".spvasm")
