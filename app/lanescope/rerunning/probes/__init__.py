"""Measures a launch on the device, by adding probes to the PTX of NVIDIA's OpenCL driver.

`ptx` reads it, `rewriting` adds the probes, and `nvidia` runs them in the driver's process.
`measuring` asks for those runs, and `overlap` says which launches to run together.
"""
