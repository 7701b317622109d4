"""The record of finished runs from which a benchmark resumes."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

FILE_NAME = "runs.jsonl"
# Part of every key: raise it when the meaning of a stored outcome changes.
_FORMAT = 1
_START = b'{"format": %d, "run": ' % _FORMAT


class Journal:
    """Outcomes by everything that decides them, one line of JSON each. Lines are only added."""

    def __init__(self, folder: Path | None, *, forget_failures: bool = False) -> None:
        self._path = folder / FILE_NAME if folder else None
        self._outcomes: dict[str, dict[str, Any]] = {}
        if self._path and self._path.exists():
            for line in self._path.read_bytes().splitlines():
                # A run that was cut off while being written is simply made again.
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if entry["outcome"]["status"] == "ok" or not forget_failures:
                        self._outcomes[_key(entry["format"], entry["run"])] = entry["outcome"]

    def find(self, run: Mapping[str, object]) -> dict[str, Any] | None:
        return self._outcomes.get(_key(_FORMAT, run))

    def add(self, run: Mapping[str, object], outcome: dict[str, Any]) -> None:
        self._outcomes[_key(_FORMAT, run)] = outcome
        if self._path is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        line = json.dumps({"format": _FORMAT, "run": run, "outcome": outcome})
        with self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            ends_whole = file.read() in (b"", b"\n")
            file.write(f"{line}\n".encode() if ends_whole else f"\n{line}\n".encode())
            file.flush()
            os.fsync(file.fileno())


def is_journal(path: Path) -> bool:
    """Whether runs wrote the file, though the first may have been cut off in its first line."""
    text = path.read_bytes() if path.is_file() else b"\0"
    return _START.startswith(text) or any(line.startswith(_START) for line in text.splitlines())


def _key(version: int, run: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps([version, run], sort_keys=True).encode()).hexdigest()
