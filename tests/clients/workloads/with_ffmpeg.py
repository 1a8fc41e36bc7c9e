"""Each of ffmpeg's OpenCL filters, on a few small frames.

The arguments are the program, and a word that a filter's graph must hold.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

OWN = """
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT |
                            CLK_FILTER_LINEAR;
kernel void ripple(write_only image2d_t out, uint frame, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(out));
    write_imagef(out, at, read_imagef(in, smooth, place * 1.25f + 0.02f * sin(place.yx * 9)));
}
kernel void ramp(write_only image2d_t out, uint frame) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, (float4)(at.x / 64.0f, at.y / 48.0f, frame / 4.0f, 1));
}
"""
SHARPEN = ":".join(["0 -1 0 -1 5 -1 0 -1 0"] * 3)
TRANSITIONS = ["fade", "wipeleft", "wiperight", "wipeup", "wipedown"]
TRANSITIONS += ["slideleft", "slideright", "slideup", "slidedown"]


def source(pixels, pattern="testsrc2=s=64x48:r=5"):
    return f"{pattern},format={pixels},hwupload"


def graphs(own):
    """Each with the format of its result, and its frames."""
    for name in [
        "avgblur_opencl=2",
        "boxblur_opencl=2:1",
        f"convolution_opencl={SHARPEN}",
        "dilation_opencl",
        "erosion_opencl",
        "nlmeans_opencl=s=8:p=3:r=3",
        "pad_opencl=80:64:8:8:violet",
        "prewitt_opencl",
        "roberts_opencl",
        "sobel_opencl",
        "transpose_opencl=clock",
        "unsharp_opencl",
        "unsharp_opencl=lx=19:ly=19",
    ]:
        yield f"{source('yuv420p')},{name}", "yuv420p", 1
    for name in ["colorkey_opencl=red:0.3:0.2", "colorkey_opencl=red:0.3"]:
        yield f"{source('rgba')},{name}", "rgba", 1
    yield f"{source('rgba')},program_opencl={own}:ripple", "rgba", 1
    yield f"openclsrc={own}:ramp:size=64x48:format=rgba", "rgba", 1
    yield f"{source('yuv420p', 'testsrc2=s=128x96:r=5')},deshake_opencl", "yuv420p", 3
    small = "testsrc=s=32x24:r=5"
    for pixels in ("yuv420p", "yuva420p"):
        inputs = f"{source('yuv420p')}[a];{source(pixels, small)}[b]"
        yield f"{inputs};[a][b]overlay_opencl=8:8", "yuv420p", 1
    for name in TRANSITIONS:
        inputs = f"{source('rgba')}[a];{source('rgba', 'testsrc=s=64x48:r=5')}[b]"
        yield f"{inputs};[a][b]xfade_opencl={name}:duration=1:offset=0", "rgba", 3
    maps = [f"nullsrc=s=64x48:r=5,format=gray16,geq={each}" for each in ("W-1-X", "Y/2")]
    for name in ("near", "linear"):
        inputs = (
            f"{source('rgba')}[a];{source('gray16', maps[0])}[x];{source('gray16', maps[1])}[y]"
        )
        yield f"{inputs};[a][x][y]remap_opencl={name}", "rgba", 1
    hdr = "testsrc2=s=64x48:r=5,setparams=color_trc=smpte2084:color_primaries=bt2020"
    yield (
        f"{source('p010', hdr + ':colorspace=bt2020nc')},tonemap_opencl=hable:format=nv12",
        "nv12",
        1,
    )


with tempfile.TemporaryDirectory() as folder:
    (own := Path(folder, "own.cl")).write_text(OWN)
    for graph, pixels, frames in graphs(own):
        if sys.argv[2] not in graph:
            continue
        command = [sys.argv[1], "-v", "error", "-init_hw_device", "opencl=cl"]
        command += ["-filter_hw_device", "cl", "-filter_complex"]
        command += [f"{graph},hwdownload,format={pixels}", "-frames:v", str(frames)]
        subprocess.run([*command, "-f", "null", "-"], stdin=subprocess.DEVNULL, timeout=600)
