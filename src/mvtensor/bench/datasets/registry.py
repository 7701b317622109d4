"""Where each named data set is published. Most state no licence, so none ships with mvtensor."""

import csv
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Source:
    """One file at one commit of a GitHub repository."""

    name: str
    content: str
    origin: str
    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def credit(self) -> str:
        return (
            f"{self.name}: {self.content}. Original data: {self.origin}. This copy: "
            f"https://github.com/{self.repository}/blob/{self.commit}/{self.path}"
        )


_TABLE = files(__package__).joinpath("sources.csv").read_text(encoding="utf-8")
SOURCES = tuple(Source(**row) for row in csv.DictReader(_TABLE.splitlines()))
