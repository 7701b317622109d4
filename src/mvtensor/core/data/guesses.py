"""What a reader decided where a file left it open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guess:
    """One decision about a file, in the form of the flag that would force it.

    Attributes
    ----------
    place : str
        The file, with its sheet or variable.
    flag : str
        The flag that overrides the guess, such as ``--samples-in``.
    value : str
        What was decided, as that flag would take it.
    reason : str
    is_weak : bool
        Whether the file could well mean something else. A weak guess is also a notice.
    """

    place: str
    flag: str
    value: str
    reason: str
    is_weak: bool = False
