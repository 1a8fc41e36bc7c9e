"""The device model that is most like a real device."""

import re
from dataclasses import replace
from functools import cache

from lanescope.devices.model import DeviceModel, device_names, load_device
from lanescope.trace.api_trace import Device

_BY_MAKER = {
    "h100": r"nvidia|cuda|geforce|tesla",
    "mi250": r"\bamd\b|advanced micro|radeon|\bgfx|\bhip\b",
    "arc-a770": r"intel|level zero",
}
_BY_WIDTH = {16: "arc-a770", 64: "mi250"}
# Intel's GPUs have 16 vector engines to an Xe-core, but for these, which have 8: the Max series,
# Xe2 and later, and those before Xe.
_EIGHT_ENGINES = r"gpu max|\bb\d{2,3}\b|\b1[34]0v\b|hd graphics p?[56]\d\d|iris\S* (plus|pro)"
_built_in = cache(load_device)


def compute_units(device: Device) -> int:
    """How many places it has for a whole work-group; 0 if that is not known.

    Outside Level Zero, Intel's GPUs count vector engines. A trace that does not say how many make
    an Xe-core has only the device's name to go by.
    """
    words = f"{device.vendor} {device.name}".lower()
    units = max(device.units, 0)
    if device.is_cpu or "intel" not in words or device.api in ("Level Zero", "simulator"):
        return units
    by_name = 8 if re.search(_EIGHT_ENGINES, words) else 16
    return -(-units // (device.units_per_core if device.units_per_core > 0 else by_name))


def nearest_model(device: Device) -> DeviceModel:
    """Its maker's model, with the real GPU's units and subgroup width where those are known.

    A CPU has no like among the models, so it gets a GPU's: `h100` unless its width says otherwise.
    """
    if device.api == "simulator" and device.name in device_names():
        return _built_in(device.name)
    words = "" if device.is_cpu else f"{device.vendor} {device.name} {device.api}".lower()
    own = next((name for name, maker in _BY_MAKER.items() if re.search(maker, words)), None)
    own = "h200" if own == "h100" and re.search(r"\bh200\b", words) else own
    model = _built_in(own or _BY_WIDTH.get(device.subgroup_width, "h100"))
    # Intel's drivers count vector engines as units, and a kernel may have any of several widths.
    if device.is_cpu or own == "arc-a770":
        return model
    if own and 0 < device.units <= 1 << 16:
        model = replace(model, units=device.units)
    if 0 < device.subgroup_width <= 64:
        model = replace(model, subgroup_width=device.subgroup_width)
    return model


def stretched(model: DeviceModel, group_size: int, local_bytes: int) -> DeviceModel:
    """The model, with its limits raised where a work-group that really ran would not fit."""
    subgroups = -(-group_size // model.subgroup_width)
    taken = local_bytes + model.reserved_local_bytes + model.local_granule_bytes
    if group_size > model.max_group_size or subgroups > model.max_subgroups_per_unit:
        most = max(subgroups, model.max_subgroups_per_unit)
        model = replace(
            model,
            max_group_size=max(group_size, model.max_group_size),
            max_subgroups_per_unit=most,
            registers_per_unit=model.registers_per_unit * -(-most // model.max_subgroups_per_unit),
        )
    if local_bytes > model.max_local_bytes:
        if model.local_power_of_two:
            taken = 1 << (taken - 1).bit_length()
        room = max(taken, model.local_bytes_per_unit)
        model = replace(model, max_local_bytes=local_bytes, local_bytes_per_unit=room)
    return model
