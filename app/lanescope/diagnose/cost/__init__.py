"""Why a kernel takes its time, and why one version of it is faster than another.

The figures are `sim.cost`'s. This joins them with the counters, the findings and measured times.
"""
