"""Ways to damage a file in one place, each by a `random.Random`."""

import copy
import io
import json
import re
import tomllib
import zipfile
from contextlib import redirect_stderr, redirect_stdout, suppress

import numpy as np
import tomlkit

from lanescope.cli.main import run_command
from lanescope.trace import images, lanes, model
from lanescope.trace.errors import InputError

NUMBERS = (-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 7, 64, 255, 2**16, 2**31 - 1, 2**40, 2**63 - 1)
ODDITIES = ("", "é\0<b>", "/", "float128", "1x", [], [[]], ["a"], {}, {"a": 1}, 0.5, 1e308, True)
_SETS = [
    *(images.ImageKind, images.ChannelOrder, images.ChannelType, images.Addressing, images.Filter),
    *(model.Source, lanes.Space, lanes.FaultKind),
    ("uint8", "int16", "uint32", "int32", "float16", "float32", "float64"),
]
_SIBLINGS = {str(value): list(map(str, values)) for values in _SETS for value in values}


def changed_somewhere(chance, tree, oddities=ODDITIES):
    """A copy of parsed JSON or TOML, with one part removed or replaced."""
    tree = copy.deepcopy(tree)
    places = list(_places(tree))
    owner, key = chance.choice(places)
    if chance.random() < 0.4:
        owner[key] = _plausible(chance, owner[key], [each[k] for each, k in places if k == key])
    elif chance.random() < 0.15:
        del owner[key]
    elif isinstance(owner[key], int) and chance.random() < 0.8:
        owner[key] = chance.choice(NUMBERS)
    elif isinstance(owner[key], str) and chance.random() < 0.6:
        owner[key] = changed_word(chance, owner[key])
    else:
        owner[key] = chance.choice((*oddities, *NUMBERS[2:6]))
    return tree


def _plausible(chance, value, elsewhere):
    """What a sound file might hold there. `elsewhere` is what this one has under the same key."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        others = [each for each in elsewhere if isinstance(each, int | float)]
        return chance.choice([value + 1, value - 1, value * 2, value // 2, chance.choice(others)])
    if isinstance(value, list) and value:
        return chance.choice([value[1:], value[:-1], value[::-1], value + value[:1]])
    return copy.deepcopy(chance.choice(_SIBLINGS.get(str(value), elsewhere)))


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 6)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def changed_word(chance, text):
    words = re.split(r"([\w%.-]+)", text)
    at = chance.randrange(len(words)) | 1 if len(words) > 1 else 0
    alike = [word for word in words[1::2] if word[0] == "".join(words[at : at + 1])[:1]]
    words[at : at + 1] = [
        str(chance.choice(chance.choice([NUMBERS, ODDITIES, *[alike or "x"] * 4])))
    ]
    return "".join(words)


def changed_bytes(chance, content):
    at = chance.randrange(chance.choice([len(content), min(len(content), 128)]))
    rest = chance.choice([content[at + 1 :]] * 4 + [content[at:], b""])
    return content[:at] + bytes([chance.choice([chance.randrange(256), *b"019,"])]) + rest


def damage_toml(chance, path):
    text = path.read_text()
    if chance.random() < 0.2:
        path.write_text(changed_word(chance, text))
    else:
        path.write_text(tomlkit.dumps(changed_somewhere(chance, tomllib.loads(text))))


def damage_trace(chance, whole, path, part_of):
    """Writes a well-formed file with one wrong field or cell. `part_of` gives the owner and the
    key of the part of the manifest to damage."""
    members = read_zip(whole)
    manifest = json.loads(members["manifest.json"])
    parent, part = part_of(manifest)
    columns = [(owner, key) for owner, key in _places(parent[part]) if str(owner[key]) in members]
    if chance.random() < 0.25:
        _change_everywhere(chance, manifest["trace"], parent[part])
    elif not columns or chance.random() < 0.4:
        parent[part] = changed_somewhere(chance, parent[part], (*ODDITIES, None))
    else:
        owner, key = chance.choice(columns)
        column = np.load(io.BytesIO(members[owner[key]]))
        if len(column):
            at, other = chance.choice([0, -1, chance.randrange(len(column))]), chance.choice(column)
            near = np.array(chance.choice([1, -1])).astype(column.dtype)[None] + column[at]
            wild = np.array(chance.choice(NUMBERS)).astype(column.dtype)
            column[chance.choice([at, at, at, slice(None)])] = chance.choice([other, near[0], wild])
        np.save(stream := io.BytesIO(), column)
        owner[key], members["changed.npy"] = "changed.npy", stream.getvalue()
    write_zip(path, members | {"manifest.json": json.dumps(manifest)})


def _change_everywhere(chance, tree, part):
    """Wherever a key has the value that it has in `part`, so that the parts still agree."""
    places = [(owner, key) for owner, key in _places(part) if type(owner[key]) in (int, str)]
    owner, key = chance.choice([each for each in places if each[0][each[1]] != ""])
    old = owner[key]
    new = _plausible(chance, old, [0 if type(old) is int else ""])
    for each, other in list(_places(tree)):
        if other == key and each[other] == old:
            each[other] = new


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for member, contents in members.items():
            archive.writestr(member, contents)


def command(*words):
    """Runs a command in this process, where a crash is an exception."""
    quiet = io.StringIO()
    with redirect_stdout(quiet), redirect_stderr(quiet), suppress(InputError):
        assert run_command([str(word) for word in words]) in (0, 1)
    # The window prints a crash, and goes on.
    crash = quiet.getvalue().partition("Traceback (most recent call last)")[2]
    assert not crash, " < ".join(re.findall(r'(\w+\.py", line \d+|\w+Error.*)', crash)[:-5:-1])
