"""The proven errors that the workloads may give. Each was read in the library's source."""

TRUE_ERRORS = {}
