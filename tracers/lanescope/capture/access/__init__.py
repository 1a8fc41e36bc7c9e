"""Works out which bytes a launch reads and writes, from its SPIR-V, geometry and arguments.

`walk` goes through a kernel once, and gives each access an address and a guard, as `terms`.
`evaluation` turns those into linear `forms` for all of the kernel's launches at once, and `ranges`
into bytes: those that a launch may touch, and those that it must.
"""
