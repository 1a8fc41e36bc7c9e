"""`lanescope dump`: a buffer or an image, as an array or a picture."""

import argparse

from lanescope.cli.options import add_step, add_trace, at_least, checked_step, other_output
from lanescope.cli.terminal import opened, progress_bar, say
from lanescope.replay.pictures.dumping import Dump, check_suffix, dump_of
from lanescope.replay.pictures.pixels import read_range
from lanescope.replay.pictures.raster import CHANNELS, Overrides
from lanescope.trace.progress import watching
from lanescope.trace.scalars import SCALARS

EXAMPLES = """\
lanescope dump run.lanescope dst -o dst.png
lanescope dump run.lanescope buffer3 --step 120 -o before.npy
lanescope dump run.lanescope frame --channels bgr --width 1920 --pitch 6144 -o frame.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add = parser.add_argument
    names = "a buffer's or an image's name, a kernel parameter's or a local array's"
    add("buffer", metavar="BUFFER", help=names)
    add("-o", "--output", type=other_output, required=True, metavar="OUT", help=".npy or .png")
    add_step(parser)
    add("--group", type=int, default=0, metavar="N", help="whose local memory (default: 0)")
    add = parser.add_argument_group("how it is read; by default, as its kernels do").add_argument
    add("--type", choices=SCALARS, metavar="TYPE", help="float, uchar, short, ...")
    add("--channels", choices=CHANNELS, help="the numbers of a pixel")
    add("--width", type=at_least(1), metavar="PIXELS", help="of a row")
    add("--height", type=at_least(1), metavar="ROWS", help="by default, all")
    add("--pitch", type=at_least(1), metavar="BYTES", help="from one row to the next")
    add("--offset", type=at_least(0), metavar="BYTES", help="where the first row starts")
    add("--flat", action="store_true", help="every number, padding included, in one dimension")
    add("--slice", type=at_least(0), metavar="N", help="of an image: one z, or one layer")
    add("--level", type=at_least(0), default=0, metavar="N", help="of an image: a mip level")
    add("--range", type=read_range, metavar="LOW,HIGH", help="a PNG's black and white")


def run(args: argparse.Namespace) -> int:
    check_suffix(args.output)
    trace = opened(args.trace)
    sizes = args.width, args.height, args.pitch, args.offset
    overrides = Overrides(SCALARS.get(args.type), CHANNELS.get(args.channels), *sizes)
    with progress_bar("Reading memory") as progress, watching(progress):
        dump = dump_of(
            trace,
            args.buffer,
            checked_step(trace, args.step),
            overrides,
            flat=args.flat,
            group=args.group,
            slice_=args.slice,
            level=args.level,
        )
    dump.save(args.output, args.range)
    say(f"wrote {args.output}: {_described(dump, args)}")
    for count, state in ((dump.unwritten, "unwritten"), (dump.unknown, "not captured")):
        if count:
            say(f"{state}, and so 0: {count:,} of {dump.array.size:,} numbers")
    return 0


def _described(dump: Dump, args: argparse.Namespace) -> str:
    if dump.pixels is None or args.output.suffix.lower() == ".npy":
        return f"{dump.array.dtype}, of shape {dump.array.shape}"
    raster = dump.pixels.raster
    text = f"{raster.width} x {raster.height} {raster.format_text}{raster.part}"
    return f"{text}, pitch {raster.pitch_bytes:,} bytes, values {args.range or dump.range()}"
