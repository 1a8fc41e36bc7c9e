"""A launch for a kernel that comes without one.

`needs` reads what a kernel takes and which ids it uses. `candidates` lists what each missing value
might be. `guess` runs them, and keeps the launch in which the kernel does best.
"""
