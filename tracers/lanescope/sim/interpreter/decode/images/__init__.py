"""Lowers image instructions to the address arithmetic, loads, stores and conversions that they are.

So both engines, and every check and query, need know nothing more. Formats, sizes and samplers are
decoded into the program, which is decoded again for a launch that changes them.

`handles` finds which images and samplers an instruction may be given. `instructions` has the
handlers; they use `sampling` to choose and blend texels, `access` to reach one, and `channels` to
convert it. All are written in `terms`.
"""
