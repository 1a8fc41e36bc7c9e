"""Says whether two results of one dispatch agree, for `replay`, `rerun` and `diff` alike.

`values.compare_values` settles nearly everything, by a `tolerances.Tolerance`. For the rest,
`reference.Reference` runs the dispatch again in the simulator, with a bound on each float's error.
"""
