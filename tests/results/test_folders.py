"""A folder of results loses no file, holds one run at a time, and is whole after any kill."""

import errno
import itertools
import os
import shutil
from contextlib import suppress
from functools import partial

import pytest

from mvtensor import InputError
from mvtensor.io.results.destinations import results_folder

NAMES = ["a.txt", "b.txt", "c.txt"]
OLD, NEW = {"a.txt": "old a", "c.txt": "old c"}, {"a.txt": "new a", "b.txt": "new b"}
MINE = {"notes.txt": "mine"}
CHANGES = "link", "symlink", "replace", "rename", "unlink", "mkdir", "rmdir", "fsync"


def contents(folder):
    """What a reader finds under the visible names."""
    return {path.name: path.read_text() for path in folder.glob("*.txt") if path.exists()}


def is_tidy(folder):
    hidden = [path.name for path in folder.iterdir() if path.name[0] == "." or path.is_symlink()]
    return hidden == [".mvtensor-checksums.json"]


def write(folder, texts=NEW, then=lambda: None, **options):
    with results_folder(folder, NAMES, **options) as staging:
        for name, text in texts.items():
            (staging.path / name).write_text(text)
        then()
    return staging


def fail(error):
    def raising(*_, **__):
        raise error

    return raising


def stop_at(step, stop, patch):
    """Call `stop` in place of the file system's change of that number."""
    count = itertools.count()

    def counted(change):
        return lambda *given, **named: stop() if next(count) == step else change(*given, **named)

    for name in CHANGES:
        patch.setattr(os, name, counted(getattr(os, name)))


def copy_and_interrupt(folder, copy):
    """The copy is what a kill would leave, since no clean-up has run."""
    shutil.copytree(folder, copy, symlinks=True)
    raise KeyboardInterrupt


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "out", OLD)
    (tmp_path / "out" / "notes.txt").write_text("mine")
    return tmp_path / "out"


def test_results_replace_the_earlier_run_and_nothing_else(folder):
    changes = write(folder).changes
    assert changes == ["Replaced the earlier a.txt.", "Removed the earlier c.txt."]
    assert contents(folder) == NEW | MINE
    assert is_tidy(folder)


@pytest.mark.parametrize(
    ("name", "fault"),
    [("a.txt", "was changed"), ("c.txt", "was changed"), ("b.txt", "is no earlier result")],
)
def test_a_users_file_is_named_on_entry_and_goes_only_with_overwrite(folder, name, fault):
    (folder / name).write_text("old ?")
    before = contents(folder)
    with pytest.raises(InputError, match=f": {name} {fault}"):
        write(folder, then=pytest.fail)
    assert contents(folder) == before
    write(folder, overwrite=True)
    assert contents(folder) == NEW | MINE


def test_a_link_under_a_results_name_is_the_users(folder, tmp_path):
    (folder / "a.txt").rename(tmp_path / "kept.txt")
    (folder / "a.txt").symlink_to(tmp_path / "kept.txt")
    with pytest.raises(InputError, match=r"a\.txt"):
        write(folder)
    write(folder, overwrite=True)
    assert (tmp_path / "kept.txt").read_text() == "old a"


def test_an_edit_during_the_run_loses_neither_side(folder):
    with pytest.raises(InputError, match="the new results are in"):
        write(folder, then=lambda: (folder / "a.txt").write_text("edited"))
    assert contents(folder) == OLD | MINE | {"a.txt": "edited"}
    assert [contents(aside) for aside in folder.glob("results-*")] == [NEW]


def test_one_run_at_a_time_has_the_folder(folder):
    def second_run():
        with pytest.raises(InputError, match="Another run is writing"):
            write(folder, {"c.txt": "second"}, overwrite=True)

    write(folder, then=second_run)
    assert contents(folder) == NEW | MINE


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_run_leaves_earlier_results_whole_and_no_new_folder(folder, error):
    for place in (folder, folder / "deep" / "out"):
        with pytest.raises(type(error)):
            write(place, then=fail(error))
    assert contents(folder) == OLD | MINE
    assert is_tidy(folder)
    assert not (folder / "deep").exists()


@pytest.mark.parametrize("has_links", [True, False])
def test_one_result_is_whole_after_a_kill_or_ctrl_c_at_any_step(folder, monkeypatch, has_links):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    if not has_links:
        monkeypatch.setattr(os, "link", fail(PermissionError(errno.EPERM, "Not permitted")))
    found = []
    for step in itertools.count():
        interrupted, killed = (folder.with_name(f"{end}{step}") for end in ("stopped", "killed"))
        shutil.copytree(folder, interrupted)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            stop_at(step, partial(copy_and_interrupt, interrupted, killed), patch)
            write(interrupted)
        if not killed.exists():
            break
        for copy in (interrupted, killed):
            at_once = contents(copy)
            write(copy, {})
            found.append(contents(copy))
            assert found[-1] in (OLD | MINE, NEW | MINE)
            assert at_once == found[-1] if has_links else at_once.items() <= found[-1].items()
            assert is_tidy(copy)
            write(copy)
    assert (found[0], found[-1]) == (OLD | MINE, NEW | MINE)


def test_an_input_is_never_replaced_even_under_another_name(folder):
    (folder / "link").symlink_to(folder / "c.txt")
    with pytest.raises(InputError, match=r"c\.txt is an input"):
        write(folder, inputs=[folder / "absent", folder / "link"], overwrite=True)
    assert contents(folder) == OLD | MINE


@pytest.mark.parametrize(
    ("destination", "message"), [("a.txt", "is a file"), ("a.txt/out", "Cannot write")]
)
def test_a_bad_destination_is_refused_on_entry(folder, destination, message):
    with pytest.raises(InputError, match=message):
        write(folder / destination, then=pytest.fail)
