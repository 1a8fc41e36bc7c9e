"""The devices on offer for a launch: the built-in ones, its own, and those made from them."""

from collections.abc import Mapping
from contextlib import suppress

from lanescope.devices.model import DeviceModel, device_names, load_device
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError


class Hardware:
    """Each has an entry of its own, so that trying one loses no other."""

    def __init__(self) -> None:
        self.offered: dict[str, DeviceModel] = {}  # by what the list calls it
        self._lasting: dict[str, DeviceModel] = {}  # those that are offered for every launch

    def start(self, launch: Launch) -> None:
        self._lasting = self._lasting or {name: load_device(name) for name in device_names()}
        self.offered = dict(self._lasting)
        self.offer_that_of(launch, "as opened")

    def offer_that_of(self, launch: Launch, note: str) -> None:
        with suppress(InputError):  # the run says what is wrong with it
            self._offer(launch.device_model(), note)

    def offer_for_good(self, device: DeviceModel) -> str:
        entry = self._offer(device, "from a file")
        self._lasting[entry] = device
        return entry

    def entry_of(self, device: DeviceModel) -> str:
        return next((entry for entry, each in self.offered.items() if each == device), "")

    def _offer(self, device: DeviceModel, note: str) -> str:
        """`note` tells it from another of its name."""
        name = f"{device.name} ({note})" if device.name in self.offered else device.name
        entry = self.entry_of(device) or name
        self.offered[entry] = device
        return entry


def name_of(device: Mapping[str, object]) -> str:
    """The name of a trace's device, marked as custom if it is a changed built-in model."""
    name = str(device.get("name", ""))
    usual = load_device(name).to_dict() if name in device_names() else {}
    figures = {key: value for key, value in usual.items() if not isinstance(value, str)}
    is_changed = any(device.get(key, value) != value for key, value in figures.items())
    return f"{name} (custom)" if is_changed else name
