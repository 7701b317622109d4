"""A program written against a release keeps working: its names, arguments and flags stay."""

import json
import pkgutil
from pathlib import Path

import pytest
from released.surface import flags, parameters

ENTRIES = [
    pytest.param(key, entry, id=f"{path.stem}-{key}")
    for path in sorted(Path(__file__).parent.glob("*.json"))
    for key, entry in json.loads(path.read_text()).items()
]
NAMES = [each for each in ENTRIES if "members" in each.values[1]]
COMMANDS = [each for each in ENTRIES if "flags" in each.values[1]]
# Defaults that were changed on purpose. Each has its upgrade step in the changelog.
NEW_DEFAULTS = {
    ("mvtensor:SLRMVTC", "basis"): "'graph'",
    ("mvtensor:DTCMVSC", "n_neighbors"): "None",
}


@pytest.mark.parametrize(("key", "entry"), NAMES)
def test_a_call_means_what_it_did(key, entry):
    value = pkgutil.resolve_name(key)
    for member, frozen in entry["members"].items():
        released = [[name, kind, NEW_DEFAULTS.get((key, name), old)] for name, kind, old in frozen]
        now = parameters(getattr(value, member) if member else value)
        positional = [each for each in released if each[1].startswith("POSITIONAL")]
        assert now[: len(positional)] == positional
        assert [each for each in released if each not in now] == []
        added = [each for each in now if each not in released]
        assert all(default is not None or kind.startswith("VAR") for _, kind, default in added)


@pytest.mark.parametrize(("command", "entry"), COMMANDS)
def test_a_command_keeps_its_flags(command, entry):
    assert set(entry["flags"]) <= set(flags(command))
