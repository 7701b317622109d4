"""Signs that a fit answers another question than the analyst's: outcomes or batches shaped it."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import entropy

from mvtensor.core.errors import name_some

_ENDPOINTS = (
    "os|pfs|dfs|dss|rfs|efs|pfi|dfi|dmfs|drfs|mfs|css|bcss|ttp|surv|survival|survived|death|dead|"
    "died|deceased|alive|vital|censor|censored|censoring|cens|mortality|followup|follow|fu|"
    "relapse|relapsed|recurrence|recurred|progression|progressed|outcome|lastcontact|"
    "cnsr|tte|ttd"
)
_TIMES = "time|times|day|days|week|weeks|month|months|mo|mos|year|years|yrs|duration"
_EVENTS = "event|events|evt|status|stat|observed"
_FILLERS = (
    "overall|disease|free|specific|distant|metastasis|cancer|tumor|tumour|new|local|to|of|from|"
    "in|at|is|last|contact|known|up|date|interval|length|indicator|ind|flag|patient|cdr|y|d|m|t|e"
)
_OUTCOME_WORDS = re.compile(f"( ({_ENDPOINTS}|{_TIMES}|{_EVENTS}|{_FILLERS}))+")
_RUN_TOGETHER = re.compile(f" (os|pfs|dfs|dss|rfs|efs|surv|survival|fu|vital)({_TIMES}|{_EVENTS})")
_CLINICAL_TABLE = re.compile("clin|surv|outcome|pheno|follow|patient|meta.?data", re.IGNORECASE)
# In a wide table, "death" is a word and "EFS" a gene, unless it stands at either end.
_NARROW, _ENDS = 150, 10
_SEVERAL_WORDS = re.compile(r"[A-Za-z]*[ ._]\D+")

_TECHNICAL = re.compile(
    r"\b(run|lane|plate|chip|slide|array|flow ?cell|pool|channel|library|lib|kit|chemistry|"
    r"protocol|platform|tech|technology|method|assay|instrument|scanner|sequencer|operator|site|"
    r"tss|cent(er|re)|hospital|institution|lab|study|cohort|data ?set|source|experiment|exp|"
    r"replicate|rep|lot|date|donor|subject|individual|patient|sample|orig ident)(s|id)?\b"
)
# Such as "sample type" or "site of metastasis".
_BIOLOGICAL = re.compile(
    r"\b((sub)?type|status|class|group|label|diagnosis|stage|sex|tissue|tumou?r|primary|"
    r"anatomic(al)?|metasta\w+|disease)\b"
)
_MOSTLY = 0.5
_FEWEST_IN_A_BATCH = 5


def words_of(name: object) -> str:
    """A column's name as lower-case words, each after a space: "OS.time" gives " os time"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", str(name))
    return "".join(f" {word}" for word in re.findall(r"[^\W\d_]+", parted.lower()))


def _outcome_parts(name: object) -> set[str]:
    """Which of "endpoint", "time" and "event" a name speaks of, if it speaks of nothing else."""
    words = _RUN_TOGETHER.sub(r" \1 \2", words_of(name)).replace("last contact", "lastcontact")
    words = re.sub(r"daysto(last(?=follow))?", "days to ", words)  # Firehose drops the spaces.
    # Genes such as OS9 and DSS1 end in a number.
    if not _OUTCOME_WORDS.fullmatch(words) or re.search(r"[A-Za-z]\d+$", str(name)):
        return set()
    kinds = {"endpoint": _ENDPOINTS, "time": _TIMES, "event": _EVENTS}
    return {kind for kind, known in kinds.items() if re.search(rf"\b({known})\b", words)}


def outcome_columns(names: Sequence[str], view: str = "", beside: Iterable[str] = ()) -> list[str]:
    """The columns that are named like survival data.

    A lone "time" or "status" may be anything, and counts only with its partner, which may be among
    the annotations `beside` the table, or in a `view` that is named like a clinical table.
    """
    inner = range(_ENDS, len(names) - _ENDS) if len(names) > _NARROW else range(0)
    parts = {
        name: found
        for position, name in enumerate(names)
        if (position not in inner or _SEVERAL_WORDS.fullmatch(str(name)))
        and (found := _outcome_parts(name))
    }
    here = set().union(*parts.values())
    elsewhere = set().union(*(_outcome_parts(name) for name in beside if name not in parts))
    is_plain = any("endpoint" in found and name != "EFS" for name, found in parts.items())
    is_paired = "time" in here and bool((here | elsewhere) - {"time"})
    is_paired |= "event" in here and "time" in elsewhere
    return list(parts) if is_plain or is_paired or _CLINICAL_TABLE.search(view) else []


def outcome_notices(
    view_names: Sequence[str],
    feature_names: Sequence[list[str] | None],
    annotations: Iterable[str] = (),
) -> list[str]:
    """A warning for each view with columns that look like outcomes."""
    beside = list(annotations)
    return [
        f"View {view!r} looks like a table of outcomes: it has {name_some(columns, 8)}. As "
        "features they shape the clusters, which then differ in survival by construction. Take "
        "that table out of the views and give it with --annotations (in Python, annotations=), "
        "or leave those columns out with --ignore."
        for view, names in zip(view_names, feature_names, strict=True)
        if (columns := outcome_columns(names or [], view, beside))
    ]


def looks_technical(name: object) -> bool:
    """Whether an annotation is named like a batch. A MuData puts its modality before the name."""
    words = words_of(str(name).rpartition(":")[2])
    return "batch" in words or bool(_TECHNICAL.search(words) and not _BIOLOGICAL.search(words))


def batch_like(labels: np.ndarray, annotations: pd.DataFrame) -> pd.Series:
    """The annotations that are named as technical and that the clusters mostly repeat.

    The values, highest first, are the mutual information beyond chance as a share of the smaller
    of the two entropies: 1 if each cluster lies in one batch, or each batch in one cluster.
    """
    shares = {}
    for name, column in annotations.items():
        if looks_technical(name):
            codes, batches = pd.factorize(column)
            if 1 < len(batches) <= np.sum(codes >= 0) / _FEWEST_IN_A_BATCH:
                shares[name] = _shared_information(labels[codes >= 0], codes[codes >= 0])
    found = pd.Series(shares, dtype=float)
    return found[found >= _MOSTLY].sort_values(ascending=False, kind="stable")


def batch_notices(labels: np.ndarray, annotations: pd.DataFrame) -> list[str]:
    """A warning, for a fit that was given no batch, if its clusters mostly repeat one."""
    if (found := batch_like(labels, annotations)).empty:
        return []
    name = str(found.index[0])
    others = f" They also repeat {name_some(found.index[1:])}." if len(found) > 1 else ""
    return [
        f"The clusters mostly repeat {name!r}, which looks technical: the two share "
        f"{found.iloc[0]:.0%} of their information.{others} "
        f"If it is a batch effect, remove it with --batch {name!r} (in Python, batch={name!r})."
    ]


def _shared_information(labels: np.ndarray, codes: np.ndarray) -> float:
    def nats(values: np.ndarray) -> float:
        return float(entropy(np.unique(values, return_counts=True)[1]))

    def mutual(batches: np.ndarray) -> float:
        return sum(apart) - nats(labels.astype(np.int64) * (codes.max() + 1) + batches)

    apart = nats(labels), nats(codes)
    chance = mutual(np.random.default_rng(0).permutation(codes))
    return (mutual(codes) - chance) / max(min(apart) - chance, 1e-6)
