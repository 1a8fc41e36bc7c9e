"""A kernel that diverges, and its cure."""

_SIDE = {"by_lane": "i % 2", "by_subgroup": "i / 8 % 2"}


def branches(kind, name=""):
    return f"""kernel void {name or kind}(global float *out) {{
    int i = get_global_id(0);
    float x = i;
    if ({_SIDE[kind]})
        for (int k = 0; k < 8; k++) x = x * x + 1;
    else
        for (int k = 0; k < 8; k++) x = x * 3 - k;
    out[i] = x;
}}
"""


def launch_file(folder, kind, schedule="lockstep"):
    (folder / f"{kind}.cl").write_text(branches(kind))
    (folder / f"{kind}.toml").write_text(
        f'program = "{kind}.cl"\nglobal = 128\nlocal = 32\ndevice = "classroom"\n'
        f'schedule = "{schedule}"\n[buffers]\nout = {{ type = "float", count = 128 }}\n'
    )
    return folder / f"{kind}.toml"
