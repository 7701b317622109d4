"""A small file that stands for a huge one is refused by a stated limit, in little memory."""

import bz2
import gzip
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from mvtensor import InputError, read_views
from mvtensor.io import limits

MARKET = b"%%MatrixMarket matrix coordinate real general\n"
ZEROS = b"0,0,0,0\n" * 2**20


def write_zip(name, content):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)


def packing(compress):
    return lambda name, content: Path(name).write_bytes(compress(content))


GZIP = packing(lambda content: gzip.compress(content, 1))


@pytest.mark.parametrize("shape", [b"2000000 2000000", b"3 2000000", b"700000 700000"])
def test_a_sparse_matrix_needs_values_for_its_rows_and_columns(shape):
    Path("a.mtx").write_bytes(MARKET + shape + b" 2\n1 1 1\n2 2 2\n")
    with pytest.raises(InputError, match=r"a\.mtx is too large.*limit.* 1,048,576 rows and col"):
        read_views("a.mtx")


@pytest.mark.parametrize(
    ("name", "write", "start"),
    [
        ("a.csv.gz", GZIP, b"a,b,c,d\n"),
        ("a.csv.bz2", packing(lambda content: bz2.compress(content[: 2**18]) * 32), b""),
        ("a.csv.xz", packing(lambda content: lzma.compress(content, preset=0)), b""),
        ("a.zip", write_zip, b""),
        ("a.xlsx", write_zip, b""),
        ("a.rds", packing(gzip.compress), b"X\n\0\0\0\3"),
        ("run/matrix.mtx.gz", GZIP, MARKET),
    ],
)
def test_what_unpacks_too_far_is_refused_before_it_is_held(name, write, start, monkeypatch):
    for allowance in ("UNPACKED", "UNPACKED_R"):
        monkeypatch.setattr(limits, allowance, getattr(limits, allowance)._replace(free=2**16))
    Path("run").mkdir()
    write(name, start + ZEROS)
    pytest.importorskip("python_calamine")
    tracemalloc.start()
    with pytest.raises(InputError, match=rf"{Path(name).name} is too large.*The limit is"):
        read_views(Path(name).parts[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # xz's own dictionary and bzip2's block count too.
    assert peak < len(ZEROS)


def test_a_table_that_packs_as_tables_do_is_read(rna, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED", limits.UNPACKED._replace(free=0))
    rna.to_csv("rna.csv.gz")
    assert read_views("rna.csv.gz").views[0].shape == rna.shape
