"""Telling the files that a run wrote, unchanged, from all others.

A run's record is a JSON file whose last key, ``sha256``, gives each file's checksum. The record's
own checksum is of its text with `BLANK` in that checksum's place.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

BLANK = "0" * 64
_KEY = "sha256"
# A run writes its last two files within this many seconds.
_LONGEST_PAUSE = 10


def sealed(text: bytes) -> bytes:
    """The text with its own checksum in place of its last `BLANK`."""
    before, _, after = text.rpartition(BLANK.encode())
    return before + hashlib.sha256(text).hexdigest().encode() + after


def is_sealed(text: bytes) -> bool:
    """Whether `sealed` gave this text."""
    found = re.findall(rb"[0-9a-f]{64}", text)
    return bool(found) and sealed(BLANK.encode().join(text.rsplit(found[-1], 1))) == text


def read_record(path: Path) -> dict[str, Any]:
    """The JSON object in the file; empty if it holds none."""
    try:
        record = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def add_checksums(path: Path) -> None:
    """Enter every file of its folder in the record at `path`, which is made if need be."""
    others = {file.name: _checksum(file) for file in sorted(path.parent.iterdir()) if file != path}
    record = read_record(path) | {_KEY: others | {path.name: BLANK}}
    path.write_bytes(sealed(f"{json.dumps(record, indent=2)}\n".encode()))


def verify_checksums(path: Path) -> dict[str, bool] | None:
    """For each file that the record lists, whether it is unchanged. None without checksums."""
    if not isinstance(listed := read_record(path).get(_KEY), dict) or path.name not in listed:
        return None
    return {
        file.name: _is_plain(file)
        and (is_sealed(file.read_bytes()) if file == path else _checksum(file) == listed[file.name])
        for file in sorted(path.parent.iterdir())
        if file.name in listed
    }


def verify_times(folder: Path, names: Sequence[str], last: str) -> dict[str, bool]:
    """The same for a run that kept no checksums: no file may be newer than its last one."""
    times = {name: (folder / name).stat().st_mtime for name in names if _is_plain(folder / name)}
    if (end := times.pop(last, None)) is None:
        return {}
    is_prompt = end <= max(times.values(), default=0) + _LONGEST_PAUSE
    return {name: time <= end for name, time in times.items()} | {last: is_prompt}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
