"""Telling the files that a run wrote, unchanged, from all others.

A run's record is a JSON file whose last key, ``sha256``, gives each file's checksum. The record's
own checksum is of its text with `_BLANK` in that checksum's place. A page carries its own checksum
in the same way, so that it needs no record beside it.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_KEY, _BLANK = "sha256", "0" * 64
_SEAL, _END, _TITLE = b"<!-- sha256 ", b"</html>", " · mvtensor</title>".encode()
# A run writes its last two files within this many seconds.
_LONGEST_PAUSE = 10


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
    record = read_record(path) | {_KEY: others | {path.name: _BLANK}}
    path.write_bytes(_sealed(f"{json.dumps(record, indent=2)}\n".encode()))


def verify_checksums(path: Path) -> dict[str, bool] | None:
    """For each file that the record lists, whether it is unchanged. None without checksums."""
    if not isinstance(listed := read_record(path).get(_KEY), dict) or path.name not in listed:
        return None
    return {
        file.name: _is_plain(file)
        and (_is_sealed(file) if file == path else _checksum(file) == listed[file.name])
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


def write_page(path: Path, page: bytes) -> None:
    seal = b"%s%s -->\n" % (_SEAL, _BLANK.encode())
    path.write_bytes(_sealed((seal + _END).join(page.rsplit(_END, 1))))


def is_unchanged_page(path: Path) -> bool:
    """Versions up to 0.2.0 wrote no checksum, so their pages are known by the title alone."""
    with path.open("rb") as file:
        if _TITLE not in file.read(2**12):
            return False
    page = path.read_bytes()
    return _is_sealed(path) if _SEAL in page else page.rstrip().endswith(_END)


def _sealed(text: bytes) -> bytes:
    """The text with its own checksum in place of its last `_BLANK`."""
    before, _, after = text.rpartition(_BLANK.encode())
    return before + hashlib.sha256(text).hexdigest().encode() + after


def _is_sealed(path: Path) -> bool:
    found = re.findall(rb"[0-9a-f]{64}", text := path.read_bytes())
    return bool(found) and _sealed(_BLANK.encode().join(text.rsplit(found[-1], 1))) == text


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
