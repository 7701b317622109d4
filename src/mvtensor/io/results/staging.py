"""Replacing several files as one step, which no kill can leave half done.

A file system renames only one name at a time. So each name first becomes a link that leads, through
the one link `current`, to its earlier contents. One rename turns `current` to the new files, and
then each link gives way to its file. At every moment the names read as one whole result.

Where links cannot be made, the earlier files move aside before the new ones move in. The folder may
then lack files after a kill, but never mixes two results, and `settle` completes one of them.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

_WORK = ".mvtensor-run"


class Staging:
    """The hidden folder in whose `path` a run writes. Only the holder of the lock may use it.

    Once the files are in place, `changes` has sentences on what they replaced and removed.
    """

    def __init__(self, folder: Path) -> None:
        # Inside the destination, so that moving a file is a rename and needs no free space.
        self._folder, self.work = folder, folder / _WORK
        self.path, self._earlier = self.work / "new", self.work / "earlier"
        self._current = self.work / "current"
        self.changes: list[str] = []

    def turn(self, names: Collection[str]) -> None:
        """Give `names` the new files, and remove those that have none. `settle` must follow."""
        for path in self.path.iterdir():
            flush(path)
        self._earlier.mkdir()
        present = [name for name in names if os.path.lexists(self._folder / name)]
        if self._link_earlier(present):
            for name in names:
                self._point(self._folder / name, self._link_to(name))
            self._point(self._current, Path(self.path.name))
        else:
            for name in present:
                (self._earlier / name).unlink(missing_ok=True)
                (self._folder / name).replace(self._earlier / name)
            self.path.replace(self._current)

    def settle(self) -> None:
        """Leave plain files and no hidden folder, from whichever step a run had reached."""
        if not self.work.exists():
            return
        whole = self._current if self._current.exists() else self._earlier
        for path in list(whole.glob("*")):
            target = self._folder / path.name
            if self._is_our_link(target) or not os.path.lexists(target):
                path.replace(target)
        for link in filter(self._is_our_link, list(self._folder.iterdir())):
            link.unlink()
        # First, or a kill could leave it without `current`, and it would pass for the whole result.
        if self._earlier.exists():
            shutil.rmtree(self._earlier)
        shutil.rmtree(self.work, ignore_errors=True)

    def _link_earlier(self, names: list[str]) -> bool:
        if os.name != "posix":  # Windows cannot rename one link to a folder over another.
            return False
        try:
            for name in names:
                os.link(self._folder / name, self._earlier / name, follow_symlinks=False)
            self._current.symlink_to(self._earlier.name)
        except OSError:
            return False
        return True

    def _point(self, link: Path, target: Path) -> None:
        (self.work / "link").symlink_to(target)
        (self.work / "link").replace(link)

    def _link_to(self, name: str) -> Path:
        return Path(_WORK, self._current.name, name)

    def _is_our_link(self, path: Path) -> bool:
        return path.is_symlink() and path.readlink() == self._link_to(path.name)


def flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
