import csv
from pathlib import Path

import pytest

from lanescope.devices.model import DeviceModel, device_names, load_device
from lanescope.devices.occupancy import occupancy
from lanescope.trace.errors import InputError


def test_h100_equals_what_the_cuda_runtime_answered_on_hardware():
    rows = list(csv.reader(Path(__file__).with_name("h200_occupancy.csv").read_text().split()))[1:]
    assert len(rows) == 660
    device = load_device("h100")
    for *given, groups in (map(int, row) for row in rows):
        assert occupancy(device, *given).groups_per_unit == groups, given


@pytest.mark.parametrize(
    ("given", "resources"),
    [
        ((256, 68, 0), ["registers"]),
        ((256, 12, 0), ["subgroups"]),
        ((32, 12, 0), ["groups"]),
        ((32, 12, 32768), ["local-memory"]),
        ((2048, 12, 0), ["group-size"]),
        ((256, 32, 0), ["registers", "subgroups"]),
    ],
)
def test_the_limiting_resource_is_named(given, resources):
    assert occupancy(load_device("h100"), *given).limited_by == resources


@pytest.mark.parametrize("name", device_names())
def test_built_in_models_cite_a_source_and_fit_their_largest_group(name):
    device = load_device(name)
    assert device.source
    assert DeviceModel.from_dict(device.to_dict()) == device
    assert occupancy(device, device.max_group_size, 32, device.max_local_bytes).groups_per_unit


def test_a_users_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "h100"\nunits = 2\nsubgroup_width = 1\n')
    device = load_device("mine.toml", tmp_path)
    assert (device.name, device.units, device.subgroup_width) == ("mine", 2, 1)
    assert device.reserved_local_bytes == 1024


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subgroup_width = 65", "from 1 to 64"),
        ("units = 0", "units must be"),
        ("units = true", "units must be"),
        ("clock_mhz = nan", "above 0"),
        ("unit = 3", "did you mean 'units'"),
        ("lanes = 4", "did you mean 'subgroup_width'"),
        ("blanket = 4", "the choices are base, name"),
        ("units = ", "not valid TOML"),
        ("banks = 2\nunits =\xa03", r"line 2, .*: 'units =\\xa03'"),
        ("units = '3'", "not '3' in quotes"),
        ("\n", "bad.toml is empty"),
    ],
)
def test_a_bad_file_is_refused_by_its_key(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_device(tmp_path / "bad.toml")
