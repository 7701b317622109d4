"""What a method says about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Condition = bool | Mapping[str, object]
Grid = Mapping[str, Sequence[object]] | Sequence[Mapping[str, Sequence[object]]]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """An estimator's `traits` attribute, which `mvtensor methods` lists.

    Parameters
    ----------
    source, cost : str
        The paper, and how the time grows with the number of samples n.
    reads_row_order, missing_views, new_samples, chooses_k, on_disk : bool or dict
        A dict means "with these settings", as in ``{"basis": "graph"}``.
    unordered : str
        The settings to recommend for rows in no meaningful order.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> mvt.SLRMVTC.traits.new_samples
    {'basis': 'graph'}
    """

    source: str = ""
    cost: str = ""
    reads_row_order: Condition = False
    missing_views: Condition = False
    new_samples: Condition = False
    chooses_k: Condition = False
    on_disk: Condition = False
    unordered: str = ""


def has_trait(estimator: object, name: str) -> bool:
    """Whether the trait holds under the estimator's settings. A plain estimator has none."""
    condition = getattr(getattr(estimator, "traits", None), name, False)
    if isinstance(condition, Mapping):
        return all(getattr(estimator, key) == value for key, value in condition.items())
    return bool(condition)


def row_order_notices(estimator: object) -> list[str]:
    if not has_trait(estimator, "reads_row_order"):
        return []
    remedy = getattr(estimator, "traits", Traits()).unordered
    return [
        f"{type(estimator).__name__}'s result depends on the row order: it makes neighbouring "
        "rows alike. That is sound where the order has a meaning, such as time or position. On a "
        "file sorted by class it finds the sorting, and its scores mislead. For rows in no "
        f"meaningful order, use the default method{remedy and ', or '}{remedy}."
    ]
