"""The files of a release are evidence, so no change may touch them."""

import hashlib
from pathlib import Path

import pytest

MODELS = Path(__file__).parents[1] / "results" / "models"


def test_the_files_of_format_1_are_those_of_06b4dfd():
    files = b"".join(path.read_bytes() for path in sorted(MODELS.glob("v1/*.npz")))
    assert hashlib.sha256(files).hexdigest()[:16] == "ccb9fc432c6104d1"


@pytest.mark.parametrize(
    ("commit", "digest"), [("06b4dfd", "c8dcb41eec2bf4f0"), ("58b643f", "51fb1785d52c1d84")]
)
def test_the_files_of_a_release_are_as_it_wrote_them(commit, digest):
    paths = sorted(path for path in (Path(__file__).parent / commit).rglob("*") if path.is_file())
    assert hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:16] == digest
