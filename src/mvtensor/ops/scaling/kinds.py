"""What a view holds, judged by its values and never by how it is stored."""

import numpy as np

from mvtensor.ops.scaling.statistics import ViewStatistics

SCALING_OF_KIND = {
    "continuous": "standard",
    "non-negative": "sqrt",
    "binary": "centre",
    "words": "tfidf",
    "sparse weights": "tfidf",
    "counts": "log",
    "panel counts": "clr",
}

# Narrower tables are mostly measurements in different units, which only z-scores suit.
_FEWEST_ALIKE_COLUMNS = 16
_PANEL_WIDTHS = range(5, 301)


def kind_of(view: ViewStatistics) -> str:
    """The kind whose scaling suits the view; docs/default-method.md lists the rules."""
    is_natural = view.is_whole and view.smallest >= 0
    typical = float(view.means.sum()) / max(view.density * view.width, 1e-30)
    if view.width > 200 and view.density < 0.15:
        # A cell has thousands of reads, hundreds of them for one gene. A text has fewer words.
        is_deep = is_natural and view.means.sum() > 1000 and view.largest > 100
        return "counts" if is_deep else "words" if is_natural else "sparse weights"
    if is_natural and view.largest == 1:
        return "binary"
    # Pixels and ratings are whole numbers too, but have no long tail.
    if is_natural and view.largest > 8 * typical:
        if view.width in _PANEL_WIDTHS and _is_panel(view):
            return "panel counts"
        if view.width >= 2 * _FEWEST_ALIKE_COLUMNS:
            return "counts"
    if view.smallest >= 0 and view.width >= _FEWEST_ALIKE_COLUMNS:
        return "non-negative"
    return "continuous"


def _is_panel(view: ViewStatistics) -> bool:
    """Like antibody counts: seldom zero, and most columns vary about as much as their means."""
    deviations = view.deviations
    is_bursty = (deviations > 0.75 * view.means) & (deviations**2 > 5 * view.means)
    return view.density > 0.5 and float(np.mean(is_bursty)) > 0.6
