"""What the run-level rules reason from: order, dependence and use of the devices, as arrays."""
