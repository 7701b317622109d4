"""The user's choices for one reading, and what the readers note along the way."""

import codecs
import difflib
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mvtensor.core.data import Guess
from mvtensor.core.data.categories import possible_sources
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import Json
from mvtensor.io import limits

Axis = Literal["rows", "columns"]
AXES: tuple[Axis, Axis] = ("rows", "columns")
NONE = "none"
# Under lazy="auto", smaller arrays are quicker to hold than to read again on each pass.
LARGE_BYTES = 64 * 2**20

KEPT_OPTIONS = (
    *("views", "labels", "id_column", "ignore", "samples_in", "header_row", "separator"),
    *("decimal", "missing", "encoding", "mask", "layer", "min_overlap", "id_pattern", "long"),
    *("keep", "facts"),
)

# Fewer than for numbers: "-", "none" and "ND" are classes to some people.
_UNKNOWN = frozenset(["", "na", "n/a", "nan", "<na>", "null", "#n/a", "[not available]"])
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def quoted(names: object) -> str:
    """Names as a flag's value in a shell."""
    return shlex.quote(",".join(as_names(names)))


def as_names(names: object) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


@dataclass
class Reading:
    """The arguments of `read_views`, checked, with the notices and guesses made so far."""

    views: Sequence[str] = ()
    labels: str | None = None
    id_column: str | None = None
    ignore: Sequence[str] = ()
    samples_in: Sequence[str] = ()
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    encoding: str = "utf-8"
    mask: str | None = None
    layer: str | None = None
    min_overlap: float = 0.25
    id_pattern: str | None = None
    long: Sequence[str] = ()
    keep: Sequence[str] = ()
    facts: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    lazy: bool | Literal["auto"] = False
    model: Any = None
    # Options taken from a model may name what the new files lack.
    inherited: Sequence[str] = ()
    is_truth: bool = False
    notices: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    # The spelling that the results have, of each ID that some table spells in another way.
    spellings: dict[str, str] = field(default_factory=dict)
    _offered: dict[str, dict[str, None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("views", "ignore", "samples_in", "missing", "long", "keep", "facts"):
            setattr(self, name, as_names(getattr(self, name)))
        self.labels = None if self.labels is None else str(self.labels)
        self.id_column = None if self.id_column is None else str(self.id_column)
        self.separator = _SEPARATOR_NAMES.get(self.separator or "", self.separator)
        is_mark = self.separator is None or re.fullmatch('[^"\r\n]', self.separator)
        is_long = self.long in ([], [NONE]) or len(set(self.long)) in (3, 4)
        for name, is_valid, takes in (
            ("separator", is_mark, 'one character, "tab" or "space"'),
            ("decimal", self.decimal in (None, ".", ","), '"." or ","'),
            ("samples_in", {*self.samples_in} <= {*AXES}, '"rows" or "columns"'),
            ("header_row", (self.header_row or 0) >= 0, "a line from 1, or 0 for no header"),
            ("min_overlap", 0 <= self.min_overlap <= 1, "a share from 0 to 1"),
            ("long", is_long, 'the columns SAMPLE,FEATURE,VALUE[,VIEW], or "none"'),
        ):
            if not is_valid:
                given = ",".join(as_names(getattr(self, name)))
                raise InputError(f"--{name.replace('_', '-')} takes {takes}, not {given!r}.")
        if self.lazy not in (True, False, "auto"):
            raise InputError(f'lazy takes True, False or "auto", not {self.lazy!r}.')
        try:
            re.compile(self.id_pattern or "")
            "".encode(self.encoding)
        except re.error as error:
            raise InputError(f"--id-pattern is no regular expression: {error}.") from None
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is unknown. Try cp1252.") from None

    @property
    def no_features(self) -> tuple[str | None, ...]:
        return self.labels, *self.ignore, *self.facts

    @property
    def codec(self) -> str:
        """The encoding, in the form that skips a byte-order mark."""
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding

    def is_unknown(self, text: str) -> bool:
        return text.casefold() in _UNKNOWN or text in self.missing

    def options(self) -> dict[str, Json]:
        """The choices that are not at their defaults, as a model keeps them."""
        chosen = {name: getattr(self, name) for name in KEPT_OPTIONS}
        return {k: v for k, v in chosen.items() if v not in ([], getattr(Reading, k))}

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def guess(
        self,
        place: str,
        flag: str,
        value: object,
        reason: str,
        *,
        undo: str = "",
        is_weak: bool = False,
    ) -> None:
        """Record a guess. With `undo`, the flag that reverses it, it is also a notice."""
        guess = Guess(place, flag, ",".join(as_names(value)), reason, is_weak)
        outdated = [guess]
        if flag not in ("--ignore", "--keep", "--id-pattern"):  # Those add up.
            outdated = [old for old in self.guesses if (old.place, old.flag) == (place, flag)]
        self.guesses[:] = [old for old in self.guesses if old not in outdated] + [guess]
        if undo:
            self.tell(place, reason, undo, is_weak=is_weak)

    def leave_out(self, place: str, names: Sequence[str], reason: str) -> None:
        self.guess(place, "--ignore", names, reason, undo=f"--keep {quoted(names)}")

    def tell(self, place: str, reason: str, undo: str, *, is_weak: bool = False) -> None:
        doubt = "The evidence is weak: if" if is_weak else "If"
        self.note(f"{place}: {reason}. {doubt} that is wrong, pass {undo}.")

    def at_fit(self, place: str, flag: str) -> list[str]:
        """What the model's fit guessed: for a file of this name, or else for any."""
        made = [guess for guess in getattr(self.model, "guesses_", ()) if guess.flag == flag]
        same = [guess for guess in made if Path(guess.place).name == Path(place).name]
        return list(dict.fromkeys(guess.value for guess in same or made))

    def left_out_at_fit(self, place: str) -> set[str]:
        names = {name for listed in self.at_fit(place, "--ignore") for name in listed.split(",")}
        return names - self.fitted_features - {*self.keep}

    def fitted(self, attribute: str) -> list[Any]:
        """What the model, if there is one, has for each of its views."""
        return [] if self.model is None else list(getattr(self.model, attribute))

    @property
    def fitted_features(self) -> set[str]:
        return {name for names in self.fitted("feature_names_") for name in names or ()}

    @property
    def fitted_categories(self) -> set[str]:
        """The columns that the model's features could encode."""
        coded = (name for name in self.fitted_features if "=" in name or " < " in name)
        return {source for name in coded for source in possible_sources(name)}

    def stays_on_disk(self, n_bytes: int, *, is_slow_there: bool = False) -> bool:
        if self.lazy != "auto":
            return bool(self.lazy)
        return n_bytes >= (limits.MAX_BYTES // 8 if is_slow_there else LARGE_BYTES)

    def offer(self, names: Iterable[str], *flags: str) -> None:
        """Record names that the flags could mean, so that a misspelt one can be refused."""
        if given := [flag for flag in flags if getattr(self, flag)]:
            listed = dict.fromkeys(names)
            for flag in given:
                self._offered.setdefault(flag, {}).update(listed)

    def chosen(self, names: Collection[str], usual: Iterable[str] | None = None) -> list[str]:
        """Those that --views names, or else the `usual` ones, and none that --ignore names."""
        self.offer(names, "views", "ignore")
        named = [name for name in self.views if name in names]
        return [n for n in named or (names if usual is None else usual) if n not in self.ignore]

    def chosen_layer(self, place: str, layers: Collection[str]) -> str:
        """The one that --layer names, or else that the fit read; empty if neither is there."""
        self.offer(layers, "layer")
        wanted = [self.layer] if self.layer in layers else self.at_fit(place, "--layer")
        return next((layer for layer in layers if layer in wanted), "")

    def for_truth(self) -> "Reading":
        """The choices that bear on a label file, sharing the notices and the names offered."""
        return replace(
            self, views=(), samples_in=(), header_row=None, separator=None, lazy=True, is_truth=True
        )

    def check_names_found(self, *flags: str) -> None:
        for flag in flags:
            offered = list(self._offered.get(flag, ()))
            for name in as_names(getattr(self, flag)):
                if name != NONE and name not in offered and flag not in self.inherited:
                    raise _unknown_name(flag, name, offered)


def _unknown_name(flag: str, name: str, offered: Sequence[str]) -> InputError:
    folded = {other.casefold(): other for other in offered}
    if close := difflib.get_close_matches(name.casefold(), folded, n=1):
        advice = f"Did you mean {folded[close[0]]!r}?"
    else:
        advice = f"There are {name_some(offered, 12)}." if offered else "Leave the flag out."
    return InputError(f"--{flag.replace('_', '-')} names {name!r}, which no file has. {advice}")
