"""What a column's name says that it holds: classes, an outcome, a batch or a sample tag."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

_LABEL = re.compile(
    r"(.* )?(labels?|class(es)?|truth|target|gt|gnd)( (ids?|names?))?|true.*|ground.?truth"
    r"|y ?0?|y (true|all)|(gt|gnd|labels?|truth) ?\d+|gnd .*|classid|lab|lbls?"
)
_CATEGORY = re.compile(
    r".*(cell ?type|sub ?type|annotation|label).*|type|group|category|diagnosis|species"
)
_BOOKKEEPING = re.compile(
    r"\b(batch|sex|gender|split|set|fold|train\w*|test|site|plate|donor|sample|patient|ident|lane"
    r"|phase|clusters?|leiden|louvain|res|pred\w*|date|notes?|remarks?|comments?|id|doublets?"
    r"|mvtensor)\b"
)
_GROUPS = re.compile(
    r"clusters?|(cell ?|sub ?)?type|group|category|diagnosis|species|outcome|digit"
)

_ENDPOINTS = (
    "os|pfs|dfs|dss|rfs|efs|pfi|dfi|dmfs|drfs|mfs|css|bcss|ttp|surv|survival|survived|death|dead|"
    "died|deceased|alive|vital|censors?|censored|censoring|cens|mortality|followup|follow|fu|"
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
_RUN_TOGETHER = re.compile(
    rf" (os|pfs|dfs|dss|rfs|efs|surv|survival|fu|vital|is(?=alive|dead))"
    rf"({_TIMES}|{_EVENTS}|cnsr|cens|censor|alive|dead)\b"
)
# Alone, these are a gene, a protein, osmium or a word.
_HOMONYMS = ("EFS", "TTP", "FU", "CSS", "Os", "follow")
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
_DESIGN = re.compile(
    r"\b(split|fold|clusters?|leiden|louvain|mvtensor)$"
    r"|^(condition|genotype|arm|treatment|tissue|disease|(cancer|tumou?r)( type)?|histolog.*)$"
)
# Such as "sample type" or "site of metastasis".
_BIOLOGICAL = re.compile(
    r"\b((sub)?type|status|class|group|label|diagnosis|stage|sex|tissue|tumou?r|primary|"
    r"anatomic(al)?|metasta\w+|disease)\b"
)

# Cell hashing, 10x's CellPlex, BD's sample tags and MULTI-seq.
_TAG = re.compile(
    r"(?<![a-z])((hto|hash(.?tag)?|sample.?tag|multi.?seq)[\W_]*(\d|[a-p](?![a-z]))|cmo\d{3}"
    r"|total.?seq.*0(25[1-9]|26[0-5]|30[1-9]|31[0-5]))|[\W_](hto|hashtag)$|^hto[\W_]|^hashtag.*\d",
    re.IGNORECASE,
)
_TAG_VIEW = re.compile(
    r".*\b(multiplexing capture|htos?|cmos?|hash ?tags?|hashing|sample tags?)\b.*"
)

_MOST_ANTIBODIES = 2000

_RANK = re.compile(r"([a-z]|D_\d)__")
_LINEAGE = re.compile(
    rf"{_RANK.pattern}|.*;.*;|(?i:unassigned|unclassified|unknown|other|archaea|bacteria)"
)
_ACCESSION = re.compile(r"(?i)(ENS[A-Z]+|cg|rs|z?otu|asv)[\W_]?\d+|hsa\W|[\da-f]{32}$")
# A genus or family by its Latin ending, with or without a species.
_TAXON = re.compile(r"\[?[A-Z][a-z]{3,}(a|u[ms]|[ae]s|ter|ae|io|ix)\]?([ _.].*)?$")
_DEMOGRAPHIC = re.compile(r"(host )?(age|sex|gender|bmi|weight|height|batch)\b.*")
# HTSeq's, which had no underscores at first and get an X in R, and those of STAR and DEXSeq.
_TALLIES = [
    start + name
    for start in ("", "__", "X__", "N_")
    for name in ("no_feature", "noFeature", "ambiguous", "too_low_aQual", "not_aligned")
] + ["alignment_not_unique", "__alignment_not_unique", "X__alignment_not_unique"]
_TALLIES += ["N_unmapped", "N_multimapping", "_ambiguous", "_empty", "_lowaqual", "_notaligned"]
# Olink's checks of each sample.
_QUALITY = re.compile(r"QC.Deviation.*|(Inc|Det|Ext|Amp).Ctrl.?\d?")
_FEWEST_CODED, _CODED_SHARE = 10, 0.8


def words(name: str) -> str:
    """``SampleID`` and ``sample_id`` both give ``sample id``."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()


def names_classes(name: str) -> bool:
    """Whether the name alone shows that a column of whole numbers holds classes."""
    return bool(_GROUPS.fullmatch(words(name))) or label_rank(name) == 2


def label_rank(name: str) -> int:
    """2 for a name of true classes, 1 of some category, -1 of bookkeeping, and else 0."""
    spelt = words(name)
    if _LABEL.fullmatch(spelt) and "pred" not in spelt:
        return 2
    return -1 if _BOOKKEEPING.search(spelt) else int(bool(_CATEGORY.fullmatch(spelt)))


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
    is_plain = any("endpoint" in found and name not in _HOMONYMS for name, found in parts.items())
    is_paired = "time" in here and bool((here | elsewhere) - {"time"})
    is_paired |= "event" in here and "time" in elsewhere
    return list(parts) if is_plain or is_paired or _CLINICAL_TABLE.search(view) else []


def looks_technical(name: object) -> bool:
    """Whether an annotation is named like a batch. A MuData puts its modality before the name."""
    words = words_of(str(name).rpartition(":")[2])
    return "batch" in words or bool(_TECHNICAL.search(words) and not _BIOLOGICAL.search(words))


def names_design(name: str) -> bool:
    """Whether a column tells how a study was laid out. An answer may use such a word in passing."""
    is_short = len(words(name).split()) <= 2
    return is_short and bool(looks_technical(name) or _DESIGN.search(words(name)))


def tag_columns(names: Sequence[str], view: str = "") -> list[str]:
    """The columns that count the tags by which pooled samples are told apart."""
    if len(names) <= _NARROW and names_tags(view):
        return list(names)
    # Beside genes, tags come last.
    tags = [name for name in names[-_MOST_ANTIBODIES:] if _TAG.search(name)]
    return tags if len(tags) > 1 else []


def names_tags(view: str) -> bool:
    """A file such as adt_hto.csv holds antibodies too, and then its tags are named as such."""
    is_shared = re.search("(?i)adt|rna|prot|cite|antib", view)
    return bool(_TAG_VIEW.fullmatch(words(view))) and not is_shared


def metadata_columns(names: Sequence[str]) -> list[str]:
    """A tool's checks of each sample, and facts at either end of a table of taxa or accessions."""
    if (is_tally := tallies_in(pd.Index(names, dtype=object))).any():
        return [names[column] for column in np.flatnonzero(is_tally).tolist()]
    if checks := list(filter(_QUALITY.fullmatch, names[-_MOST_ANTIBODIES:])):
        return checks
    probe = names[:: max(1, len(names) // 100)]
    for code in (_LINEAGE, _ACCESSION, _TAXON) if len(names) >= _FEWEST_CODED else ():
        is_coded = [bool(code.match(name)) for name in probe]
        # QIIME appends a study's whole metadata, which may outnumber the phyla.
        if sum(is_coded) >= (_FEWEST_CODED / 2 if code is _LINEAGE else _CODED_SHARE * len(probe)):
            ends = [*_before(code, names), *_before(code, names[::-1])[::-1]]
            is_taxa = code is _LINEAGE and any(map(_RANK.match, probe))
            return [name for name in ends if is_taxa or _DEMOGRAPHIC.fullmatch(words(name))]
    return []


def tallies_in(names: pd.Index) -> np.ndarray:
    """Mark the counts of reads that belong to no gene. Alone, "ambiguous" is a word."""
    is_tally = names.isin(_TALLIES)
    return is_tally & any("_" in name for name in names[is_tally])


def _before(code: re.Pattern[str], names: Sequence[str]) -> list[str]:
    return list(takewhile(lambda name: not code.match(name), names))
