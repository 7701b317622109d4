"""The model files of a release are evidence, so no change may touch them."""

import hashlib
from pathlib import Path

MODELS = Path(__file__).parents[1] / "results" / "models"


def test_the_files_of_format_1_are_those_of_06b4dfd():
    files = b"".join(path.read_bytes() for path in sorted(MODELS.glob("v1/*.npz")))
    assert hashlib.sha256(files).hexdigest()[:16] == "ccb9fc432c6104d1"
