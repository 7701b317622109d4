"""The tools whose reports are known by their headers. tools.toml has a few lines for each."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mvtensor.io.options import Axis


@dataclass(frozen=True)
class Tool:
    """`signature` is sought in the headings, joined by tabs. Lists are in order of preference.

    `columns` matches the headings of the values, and captures the `sample` if they name one. Else
    the report is long, with a column among `samples`, or else its file is one sample. `features`
    names the lines, which are the samples if `samples_in` is rows. With `after`, the values are the
    first block beyond those headings. `drop` has the cells that mark a line as no data. With
    `omits_zeros`, a value of 0 needs no line. A `refusal` says what an unreadable report lists.
    """

    name: str = ""
    signature: str = ""
    features: Sequence[str] = ()
    quantities: Sequence[str] = ("",)
    columns: str = "{quantity}"
    after: Sequence[str] = ()
    samples: Sequence[str] = ()
    drop: dict[str, str] = field(default_factory=dict)
    refusal: str = ""
    omits_zeros: bool = False
    samples_in: Axis = "columns"
    is_often_edited: bool = False

    def values_in(self, header: Sequence[str]) -> dict[str, dict[int, str]]:
        """For each quantity that there is, its columns and their samples."""
        known = {_bare(quantity): quantity for quantity in self.quantities}
        spelt = "|".join(map(_loosely, sorted(self.quantities, key=len, reverse=True)))
        pattern = re.compile(self.columns.replace("{quantity}", f"(?P<quantity>{spelt})"), re.I)
        found: dict[str, dict[int, str]] = {quantity: {} for quantity in self.quantities}
        # Each further block repeats the samples' names, and means of groups have other names.
        rest = header[max(positions(self.after, header), default=len(header)) + 1 :]
        firsts = {header.index(name) for name in rest if rest.count(name) == rest.count(rest[0])}
        for column, match in enumerate(map(pattern.fullmatch, header)):
            if match and (column in firsts or not self.after):
                parts = match.groupdict()
                quantity = known[_bare(parts.get("quantity", self.quantities[0]))]
                found[quantity][column] = parts.get("sample", "")
        # A quantity that heads several columns is a line of units, below their samples.
        found = {quantity: own for quantity, own in found.items() if [*own.values()][1:2] != [""]}
        return {quantity: _without_totals(quantity, own) for quantity, own in found.items() if own}


def positions(names: Iterable[str], header: Sequence[str]) -> list[int]:
    """The columns of those `names` that there are, however R or a user has punctuated them."""
    found = {_bare(heading): column for column, heading in reversed(list(enumerate(header)))}
    return [found[key] for key in map(_bare, names) if key in found]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _loosely(name: str) -> str:
    return r"[\W_]*".join(_bare(name)) + r"\W?" * name.endswith(")")


def _without_totals(quantity: str, samples: dict[int, str]) -> dict[int, str]:
    """MaxQuant also sums each TMT channel over the experiments, and each experiment's labels."""
    parts = (re.fullmatch(r"(\d+)[ .].+|[LMH][ .](.+)", name) for name in samples.values())
    totals = {part[1 if "Reporter" in quantity else 2] for part in parts if part and quantity}
    return {column: name for column, name in samples.items() if name not in totals}


_ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TOOLS = [Tool(name, **entry) for name, entry in _ENTRIES.items()]
