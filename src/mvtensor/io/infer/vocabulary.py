"""What names hint at. Structure and values come first; these settle what they leave open."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd

from mvtensor.core.data.vocabulary import label_rank as label_rank
from mvtensor.core.data.vocabulary import names_classes as names_classes
from mvtensor.core.data.vocabulary import words as words

_SAMPLE = "sample|patient|subject|cell|barcode|case|participant|specimen|individual|obs|document"
_FEATURE = "gene|feature|probe|protein|transcript|peak|mirna|variable|marker|(hugo )?symbol"
_KEY = "ids?|names?|no|nr|number|code|barcode|symbol|key"
_SAMPLE_CODE = re.compile(
    rf"(?i)({_SAMPLE}|gsm|srr)[\W_]*\d+|TCGA.\w\w.\w{{4}}.*|(.*_)?[ACGT]{{12,}}\b.*"
    r"|.+\.(bam|cel|mzx?ml)\b.*"
)
_FEATURE_CODE = re.compile(
    rf"(?i:{_FEATURE})[\W_]*\d+|(ENS[A-Z]+|cg|rs|ILMN_)\d{{4}}.*|.+_at|hsa-.+|chr\w+[:_-]\d+.*"
    r"|[dk]__.+|HMDB\d+|(sp|tr)\|.+|(FBgn|WBGene|AT\dG|[NX][MRP]_)\d{5}.*"
)
_NUMBERING = re.compile(r"(?i)([vxfg]|feat|var|col(umn)?|dim|pc|attr|emb\D*|unnamed)[\W_]*\d+")
ROW_NUMBERS = re.compile(
    r"level_\d|Unnamed: 0\.\d+|X(\.\d+)?|\.\.\.\d|#|(?i:(s[rl]?\W*)?n[or]\.?|row|index)"
)
UNHEADED = ("", "Unnamed: 0")
# How much a list of names looks like samples, against features.
CODES, PATTERN, NUMBERING, SYMBOLS = 10, 1, -1, -3


def _spelt(pattern: str) -> Callable[[str], bool]:
    """A test of whether a name's words, all together, follow the pattern."""
    compiled = re.compile(pattern)
    return lambda name: bool(compiled.fullmatch(words(name)))


names_ids = _spelt(
    rf"({_SAMPLE}|{_FEATURE}|row)s? ?({_KEY})?|(.* )?(uu?|i)?id|id ref|ids|names?|index|identifier"
    r"|file ?name|unnamed 0|index level 0"
)
names_key = _spelt(r"(.* )?id|index level \d")
names_amount = _spelt(rf"({_FEATURE})s?|({_SAMPLE})s")
names_features = _spelt(
    rf"({_FEATURE}|metabolite|analyte|otu|asv|taxon)s?(id|\b.*)|id ref|mutation types?"
)
names_samples = _spelt(rf"({_SAMPLE})s?\b.*")
names_views = _spelt(r".*(view|modalit|omics|source|assay).*")
names_sex = _spelt(r".*\b(sex|gender|is (fe)?male)\b.*")
names_split = _spelt(r".*(fold|split|\btrain|test|idx|index|indices|\bperm).*")
names_mask = _spelt(r".*(mask|\bpresen|missing|observed|availab|indicator).*|ind")
names_held_out = _spelt(r".*(test|\b(.?te|val|valid(ation)?|query)) ?\d*\b.*")
_LOCUS = (
    r"chr(om(osome)?)?|strand|entrez.*|(row )?m ?z(med)?|otu id|taxonomy|clade name|mono ?mw"
    r"|(adj |residual )?[pq] ?(val(ue)?s?|adj)( after .*)?|fdr|log ?2? ?(fc|fold ?change)"
)
_LIMIT = r"(max |plate )?[lu]?lo[dq]|missing (data )?freq|lowest quantifiable level"
names_locus = _spelt(_LOCUS)
names_position = _spelt(
    rf"{_LOCUS}|start|end|(gene )?length|rt(med)?|(row )?retention time.*|{_LIMIT}"
)
names_limit = _spelt(_LIMIT)
names_control = _spelt(r".*(control|ctrl|blank|pool).*|(qc|ipc|nc|sc)(\b|\d).*")
names_condition = _spelt(
    r"(.* )?(.|tumou?r|normal|pre|post|before|after|ctrl|control|(un)?treated|input|left|right)"
)
names_feature_sheet = _spelt(
    rf"peaks?|taxonomy|row ?data|({_FEATURE}|metabolite|compound)s? ?(info|meta|annot|desc).*"
)
names_statistic = _spelt(r"median|m(in|ax)(imum)?|count|n|s ?d|sem?|cv|st.*dev.*|std|var(iance)?")
names_total = _spelt(r"(grand |sub ?)?totals?|sum|mean|average")


def shape(name: str) -> str:
    """``GT_04`` and ``HB_1`` both give ``aa_0``."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]", "a", name))


def is_like_others(name: str, names: Sequence[str]) -> bool:
    """Whether a name is one of a series. Then it has no role of its own, whatever it spells."""
    own, shapes = shape(name), list(map(shape, names[:200]))
    return "0" in own and len(name) > 2 and shapes.count(own) > max(2, len(shapes) / 2)


def is_numbering(names: pd.Index) -> bool:
    """Whether names are like ``V1``, ``V2``, which unrelated tables share by accident."""
    ends = [*names[:3], *names[-1:]]
    is_generated = all(_NUMBERING.fullmatch(n) or _FEATURE_CODE.fullmatch(n) for n in ends)
    are_ids_from_r = any(re.match(r"X\d{3}", name) for name in names[:1])
    return is_counter(names) or (is_generated and not are_ids_from_r)


def sample_likeness(names: pd.Index | None) -> int:
    """IDs are made by one rule, and gene symbols have many stems, lengths and digits."""
    start = [] if names is None else list(names[:: max(1, len(names) // 50)])
    if names is None or not start:
        return 0
    for code, likeness in ((_SAMPLE_CODE, CODES), (_FEATURE_CODE, -CODES)):
        if sum(bool(code.fullmatch(name)) for name in start) > 0.8 * len(start):
            return likeness
    if is_numbering(names):
        return 0 if is_counter(names) else NUMBERING
    symbols = [name for name in start if re.fullmatch(r"[A-Z][A-Za-z\d.-]{1,14}(\|\d+)?", name)]
    stems = {re.sub(r"\d", "", name) for name in symbols}
    if len(symbols) > 0.8 * len(start) and 2 * len(stems) > len(symbols) >= 8:
        n_numbered = sum("0" in shape(name) for name in symbols)
        if n_numbered > 0.3 * len(symbols) and len(set(map(len, symbols))) > 1:
            return SYMBOLS
    # The parts of a name such as treated_rep1 may be words of any length.
    forms = [re.sub("a+", "a", form) if "_" in form else form for form in map(shape, start)]
    shapes = Counter(form for form in forms if "a" in form and "0" in form)
    return PATTERN if sum(n for _, n in shapes.most_common(2)) > 0.75 * len(start) else 0


def is_counter(names: pd.Index | list[str]) -> bool:
    """Whether the names only count 0, 1, 2... or 1, 2, 3..."""
    if not len(names) or names[0] not in ("0", "1"):
        return False
    positions = [*range(0, len(names), max(1, len(names) // 100)), len(names) - 1]
    return all(names[position] == str(int(names[0]) + position) for position in positions)


def is_code(text: str) -> bool:
    """No measurement is written with leading zeros, or with more digits than a float holds."""
    return text.isdecimal() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))
