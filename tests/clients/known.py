"""What the workloads are known to show. Each entry was read in the library's own source."""

# By library: a kernel and the kind of a proven error, and why it is true.
TRUE_ERRORS = {
    "pyopencl": {
        ("scan_lev1", "data-race"): "The first work-item reads the interval's last sum from "
        "global memory, after a barrier that orders local memory only.",
        ("scan_lev1", "uninitialised-read"): "In a segmented scan, work-items past the end of the "
        "input branch on a flag that nobody set. No output depends on it.",
        ("scan_lev2", "uninitialised-read"): "The same code, over the intervals' sums.",
        ("scan_lev2", "data-race"): "On a GPU it scans structs in place, and stores a word to a "
        "work-item, over what another loaded. The barriers between order local memory only.",
    },
    "opencv": {
        ("stage2_hysteresis", "data-race"): "Work-items test and mark neighbouring pixels with "
        "plain accesses. They all store the same mark.",
        ("lkSparse", "data-race"): "The first work-item replaces a point that all have read. The "
        "barriers between order local memory only.",
        ("fastNlMeansDenoising", "data-race"): "Every work-item reads the first one's column sums "
        "with no barrier, and the next pixel's weights overwrite those that are being added up.",
    },
    "pyclesperanto": {
        ("ccl_union_find_merge", "data-race"): "Plain loads follow links that atomics change.",
        ("ccl_union_find_compress", "data-race"): "It follows links that others are shortening.",
    },
    "ffmpeg": {
        ("unsharp_global", "out-of-bounds"): "Its window runs over the picture's edges, through a "
        "sampler that has no addressing mode.",
        ("overlay_external_alpha", "out-of-bounds"): "For a subsampled plane it scales the pixel's "
        "place to find its alpha, but not the overlay's corner, which it then subtracts.",
        ("pad", "out-of-bounds"): "Its launch is rounded up to 16 texels, and it has no guard.",
        ("tonemap", "uninitialised-read"): "The buffer of its running peak is never cleared.",
    },
    "boost_compute": {
        ("fill", "out-of-bounds"): "A second call of the Mersenne twister's generate starts in the "
        "middle of the state, and still takes 624 words from it.",
        ("find_if", "data-race"): "A plain load polls the index that atomic_min lowers.",
    },
}

# By library: a kernel whose output the standard does not fix, and why.
MAY_DIFFER = {
    "opencv": {
        "make_point_list": "It appends in the order of its atomics.",
        "get_lines": "It appends in the order of its atomics.",
        "findCorners": "It appends in the order of its atomics.",
        "FAST_findKeypoints": "It appends in the order of its atomics.",
        "FAST_nonmaxSupression": "It appends in the order of its atomics.",
    },
    "pyclesperanto": {"ccl_union_find_merge": "The shape of its trees depends on the order."},
    "boost_compute": {"fill": "It reads out of bounds."},
    "ffmpeg": {
        "unsharp_global": "It reads out of bounds.",
        "overlay_external_alpha": "It reads out of bounds.",
    },
}

# By library: how its run on Intel's CPU runtime really differs from that on PoCL, and why. The
# keys are a kernel whose output differs, "structure" for other commands, and "fails".
BETWEEN_DRIVERS = {
    "clblast": {"structure": "It chooses its kernels by the device's name."},
    "opencv": {"structure": "It has other filters for Intel's devices.", **MAY_DIFFER["opencv"]},
    "pyvkfft": {"fails": "It fails there untraced too."},
    "clfft": {"fails": "Intel's compiler refuses its kernels, untraced too."},
    "pyclesperanto": MAY_DIFFER["pyclesperanto"],
    "boost_compute": {
        "serial_reduce": "Intel's compiler reorders the sum, though nothing allows it to.",
        **MAY_DIFFER["boost_compute"],
    },
}
