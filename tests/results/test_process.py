"""What a user sees when the process, and not the data, is in trouble."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mvtensor import InputError, load
from mvtensor.core.compiled import compiled
from mvtensor.explain.report import figures

MODELS = Path(__file__).parent / "models" / "v1"
INTERRUPTED = """
import signal, sys

class Interrupt:
    def find_spec(self, name, *_):
        if name in ("cyclopts", "rich", "numpy"):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise {}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupt())
from mvtensor.cli.app import main
sys.exit(main(["--help"]))
"""


@pytest.mark.parametrize("raised", ["", "ImportError('failed to load') from error"])
def test_ctrl_c_during_start_up_prints_no_traceback(raised):
    script = INTERRUPTED.format(raised)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_named(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(30, 4)))
    command = [sys.executable, "-m", "mvtensor", "cluster", tmp_path / "a.npy", "-o", tmp_path]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: Cannot write to standard output: No space left on device.\n"


@pytest.mark.parametrize("name", ["default", "default-landmarks", "dtcmvsc", "slrmvtc-graph"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_model_with_nan_in_any_array_is_refused(name, value, tmp_path):
    arrays = dict(np.load(MODELS / f"{name}.npz"))
    for key in [key for key, array in arrays.items() if array.dtype.kind == "f" and array.size]:
        spoilt = arrays[key].copy()
        spoilt.flat[-1] = value
        np.savez(tmp_path / "model.npz", **arrays | {key: spoilt})
        with pytest.raises(InputError, match=f"damaged: {key} should hold no NaN"):
            load(tmp_path / "model.npz")


def test_loops_compile_where_no_folder_can_hold_their_cache(monkeypatch):
    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", no_folder)
    assert compiled(twice)(4) == 8


def twice(number):
    return 2 * number


def no_folder(_):
    raise PermissionError


@pytest.mark.parametrize(("name", "n_notices"), [("Zoë α", 0), ("年齢", 1)])
def test_a_pdf_says_when_its_font_lacks_a_name(name, n_notices, recwarn):
    drawing = lambda ax: ax.set_title(name), (2, 2)
    figures._saved(drawing, ["svg"])
    assert not [each for each in recwarn if "boxes" in str(each.message)]
    figures._saved(drawing, ["svg", "pdf"])
    assert len([each for each in recwarn if "boxes" in str(each.message)]) == n_notices
