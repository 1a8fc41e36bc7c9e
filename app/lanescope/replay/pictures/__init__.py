"""Memory as a picture.

A `raster` says how bytes are pixels. An image has its own. A buffer's is found by `detecting`,
from the `addressing` of a few work-groups that `sampling` runs. `pixels` reads and colours them.
"""
