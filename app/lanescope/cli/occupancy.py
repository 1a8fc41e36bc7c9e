"""`lanescope occupancy`: how many work-groups fit on a compute unit, and what limits them."""

import argparse

from lanescope.cli.options import add_json
from lanescope.cli.terminal import print_json, printable
from lanescope.devices.model import device_names, load_device
from lanescope.devices.occupancy import occupancy
from lanescope.wording.units import counted

EXAMPLES = """\
lanescope occupancy --device h100 --group-size 256 --registers 40 --local-bytes 8192
lanescope occupancy --device my-gpu.toml --group-size 64 --json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    devices = ", ".join(device_names())
    add("--device", default="h100", metavar="NAME", help=f"{devices} or a .toml file")
    add("--group-size", type=int, required=True, metavar="N", help="work-items in a work-group")
    add("--registers", type=int, default=0, metavar="N", help="for one work-item")
    add("--local-bytes", type=int, default=0, metavar="N", help="local memory for one work-group")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    device = load_device(args.device)
    found = occupancy(device, args.group_size, args.registers, args.local_bytes)
    if args.json:
        print_json(found)
        return 0
    groups = counted(found.groups_per_unit, "work-group")
    name = printable(device.name)
    print(f"{name}: {groups} on a compute unit, {found.occupancy:.0%} occupancy (modelled)")
    print(
        "Limited by" if found.groups_per_unit else "It does not fit:", ", ".join(found.limited_by)
    )
    print("\nWork-groups that each resource allows:")
    for resource, fit in found.limits.items():
        print(f"  {resource:<13}{fit:>6}{'  <- the limit' * (resource in found.limited_by)}")
    return 0
