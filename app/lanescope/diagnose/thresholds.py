"""Every tuned figure of the queue findings, with its reason. Prefer a fact to a new one."""

# How far timestamps can be trusted.
EDGE_NS = 1_000  # stamps are rounded, so neighbours may seem to overlap by this much
EDGE_SHARE = 0.1  # or by this much of the shorter, as one drains and the next starts up
CLOCK_ERROR_NS = 5_000  # between a device's clock and the host's, unless the trace states more

# What a launch costs.
SHORTEST_KERNEL_NS = 2_000  # even an empty kernel lasts this long, so no fix saves it
USUAL_LAUNCH_NS = 10_000  # part of it lies between the command's own stamps
AT_ONCE_NS = 20_000  # a shorter delay needs no cause, and a shorter kernel cannot be joined
LAUNCH_NS = 50_000  # a pause, a hold-up or a command that is shorter may be all launch cost
SLOW_LAUNCH_NS = 200_000  # a ready command that takes longer to start was held by the driver
INTERPRETED_LAUNCH_NS = 300_000  # a loop in an interpreter may take this long for each launch
LONG_PAUSE_NS = 1_000_000  # far beyond a launch: someone compiled, allocated or copied
PROMPT_SHARE = 0.25  # a busy host stretches launches: within this share of a wait is still at once
LEAST_TRANSFER_BYTES = 64 << 10  # a smaller transfer is all latency, however long it took

# What chance explains.
PREEMPTION_NS = 15_000_000  # a busy operating system may take the core away for this long
FEWEST_RECURRENCES = 3  # twice may be setting up and finishing; three times is a loop
RARE_SHARE = 0.02  # what happens to fewer of the commands is a stray, not the program's pattern

# What is worth a finding.
LEAST_GAIN_SHARE = 0.05  # of the busy time: less is lost in the spread between two runs
LEAST_GAIN_NS = 100_000  # overlap must repay the events that it needs
LEAST_UNSURE_NS = 500_000  # asked instead where bandwidth, or the size of a kernel, is not known
SLIGHT_SHARE = 0.01  # of the busy time: a finding that could save no more is folded
NOTABLE_SHARE = 0.1  # of the time: enough for one sort of command to be named
REMEDIABLE_SHARE = 0.2  # of the time: enough to advise new buffers, though that is much work
LARGE_SHARE = 0.25  # enough to be a trait of the whole, such as an idle device
NEARLY_ALL = 0.8  # enough to be given as the only explanation
LONE_BUILD_NS = 1_000_000_000  # every program builds once, and a shorter wait for that is usual
MANY_COMMANDS = 32  # fusing fewer tiny ones saves well under a millisecond
FAR_FEWER_GROUPS = 4  # times fewer than compute units; half a device is an ordinary tail

# What is assumed where a trace does not say. A result that rests on it is never proven.
ASSUMED_CPU_UNITS, ASSUMED_GPU_UNITS = 4, 16  # few, so that overlap is seldom advised
ASSUMED_CPU_GROUP, ASSUMED_GPU_GROUP = 8, 256  # what drivers commonly choose
