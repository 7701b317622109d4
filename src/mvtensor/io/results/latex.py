"""Text for LaTeX, in which a user's words are never commands."""

_ESCAPES = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$"},
    # After a row's end, LaTeX would read these as options of the line break.
    **{"[": "{[}", "*": "{*}"},
}


def latex_text(text: str) -> str:
    return "".join(_ESCAPES.get(char, char) for char in " ".join(text.split()))
