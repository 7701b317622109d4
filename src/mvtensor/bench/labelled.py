"""The labelled data sets of a benchmark, and the rows that each run sees."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.bench import datasets
from mvtensor.bench.datasets.named import find_source
from mvtensor.core.data import MultiViewData, as_data, select_rows
from mvtensor.core.data.pairwise import PAIRWISE_KINDS, select_samples
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix
from mvtensor.io import read_views
from mvtensor.methods.fitting import in_memory
from mvtensor.methods.relations import view_kinds

SetLike = str | os.PathLike[str] | MultiViewData

# Enough for a method to run through its code, and quick for one that is cubic in the rows.
_REHEARSAL_ROWS = 240
# Dense noise as wide as a sparse view of words would not fit in memory.
_WIDEST_NOISE = 256
_CHECKSUM_ROWS = 1024


@dataclass(frozen=True, eq=False)
class LabelledSet:
    name: str
    data: MultiViewData
    file_sha256: str = ""

    def __post_init__(self) -> None:
        if self.data.labels is None:
            raise InputError(
                f"{self.name} has no true classes to score against. Name their column or variable "
                "with --labels, or their file with --truth."
            )
        if len(self.data.labels) != self.data.n_samples:
            raise InputError(
                f"{self.name} has {self.data.n_samples:,} samples and "
                f"{len(self.data.labels):,} true classes."
            )
        if self.n_classes < 2:
            raise InputError(f"{self.name} has fewer than two true classes.")

    @cached_property
    def classes(self) -> np.ndarray:
        """The true classes as numbers, with NaN for an unknown one."""
        codes, _ = pd.factorize(np.ravel(np.asarray(self.data.labels)))
        return np.where(codes < 0, np.nan, codes)

    @cached_property
    def n_classes(self) -> int:
        return int(np.nanmax(self.classes, initial=-1)) + 1

    @cached_property
    def data_sha256(self) -> str:
        """A checksum of the values as read, the same whatever their type or sparse format."""
        digest = hashlib.sha256(self.classes.astype("<f8").tobytes())
        for view in map(in_memory, self.data.views):
            digest.update(str(tuple(view.shape)).encode())
            for start in range(0, view.shape[0], _CHECKSUM_ROWS):
                block = sparse.csr_array(
                    view[start : start + _CHECKSUM_ROWS], dtype=float, copy=True
                )
                block.eliminate_zeros()
                block.sort_indices()
                for part in (block.indptr, block.indices, block.data):
                    digest.update(part.astype("<f8"))
        return digest.hexdigest()

    def row_order(self, order: str, seed: int) -> np.ndarray:
        """Which filed row stands at each place. Every method gets the same one for a seed."""
        rows = np.arange(self.data.n_samples)
        return rows if order == "filed" else _generator(seed).permutation(rows)

    def views(self, rows: np.ndarray) -> list[Matrix]:
        """A graph's columns are samples too, and move with its rows."""
        return [
            (select_samples if kind in PAIRWISE_KINDS else select_rows)(in_memory(view), rows)
            for view, kind in zip(self.data.views, self._kinds, strict=True)
        ]

    @cached_property
    def _kinds(self) -> list[str]:
        return view_kinds(self.data)

    def noise(self, seed: int) -> list[np.ndarray]:
        rng, n_samples = _generator(seed), self.data.n_samples
        widths = [min(view.shape[1], _WIDEST_NOISE) for view in self.data.views]
        return [rng.standard_normal((n_samples, width)) for width in widths]


def rehearsal_of(views: list[Matrix], n_clusters: int) -> list[Matrix]:
    n_rows = max(_REHEARSAL_ROWS, 3 * n_clusters)
    step = max(1, views[0].shape[0] // n_rows)
    return [view[::step][:n_rows].copy() for view in views]


def _generator(seed: int) -> np.random.Generator:
    # A stream apart from the one that an estimator, or the data's maker, gets from the same seed.
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2**31,)))


def load_sets(
    sources: SetLike | Iterable[SetLike | LabelledSet] | Mapping[str, SetLike],
    read: Callable[[Path], MultiViewData] = read_views,
) -> list[LabelledSet]:
    """Read every set now, so that a mistake shows before hours of runs."""
    if isinstance(sources, Mapping):
        named = [(str(name), source) for name, source in sources.items()]
    else:
        listed: list[SetLike | LabelledSet] = (
            [sources] if isinstance(sources, str | os.PathLike | MultiViewData) else list(sources)
        )
        listed = [each for s in listed for each in (datasets.names() if s == "all" else [s])]
        named = list(zip(_names(listed), listed, strict=True))
    if not named:
        raise InputError("Give at least one data set: a file or a name.")
    return [_load(name, source, read) for name, source in named]


def _names(sources: list[SetLike | LabelledSet]) -> list[str]:
    short = [_short_name(source, position) for position, source in enumerate(sources, 1)]
    names = [
        name if short.count(name) == 1 else str(source)
        for name, source in zip(short, sources, strict=True)
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The data set {repeated[0]} is given twice.")
    return names


def _short_name(source: SetLike | LabelledSet, position: int) -> str:
    if isinstance(source, LabelledSet):
        return source.name
    if isinstance(source, MultiViewData):
        return f"data{position}"
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "A data set is a name, a file, or a MultiViewData with labels, "
            f"not a {type(source).__name__}."
        )
    known = find_source(os.fspath(source))
    return known.name if known else Path(source).stem


def _load(
    name: str, source: SetLike | LabelledSet, read: Callable[[Path], MultiViewData]
) -> LabelledSet:
    if isinstance(source, LabelledSet):
        return source
    if isinstance(source, MultiViewData):
        return LabelledSet(name, as_data(source))
    path, known = Path(source), find_source(os.fspath(source))
    # A folder of results is often called after its data set, and must not hide the name.
    if known and not path.is_file():
        return LabelledSet(name, datasets.load(known.name), known.sha256)
    if not path.exists():
        raise InputError(
            f"{path} is neither a file nor a named data set ({', '.join(datasets.names())})."
        )
    if path.is_dir():
        return LabelledSet(name, read(path))
    with path.open("rb") as file:
        return LabelledSet(name, read(path), hashlib.file_digest(file, "sha256").hexdigest())
