"""TCGA's adrenocortical carcinomas, as Bioconductor's MultiAssayExperiment ships them."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData, as_data
from mvtensor.core.errors import import_extra

if TYPE_CHECKING:
    from rdata.parser import RObject

NAME, FILE = "ACC", "miniACC.RData"
ARCHIVE = (
    "https://bioconductor.org/packages/3.16/bioc/src/contrib/MultiAssayExperiment_1.24.0.tar.gz"
)
MEMBER = f"MultiAssayExperiment/data/{FILE}"
SHA256 = "cbd224ec2d0ffef7c5f3253edc2c628ec18298143e816706a11d69e1e409b233"
CREDIT = (
    f"{NAME}: 92 adrenocortical carcinomas. Original data: The Cancer Genome Atlas; the subtypes "
    f"are from Zheng and others, 2016. This copy: miniACC in {ARCHIVE}"
)
_VIEWS = {
    "RNASeq2GeneNorm": "rna",
    "gistict": "cnv",
    "RPPAArray": "rppa",
    "Mutations": "mutation",
    "miRNASeqGene": "mirna",
}
_ANNOTATIONS = {
    "COC": "subtype",
    "vital_status": "event",
    "years_to_birth": "age",
    "gender": "sex",
    "pathologic_stage": "stage",
    "Histology": "histology",
    "purity": "purity",
}
# The rest of a TCGA barcode names the sample and the assay.
_PATIENT = slice(12)


def read_cohort(path: Path) -> MultiViewData:
    """Only these exact bytes are ever read, so the walk through R's objects checks nothing."""
    rdata = import_extra("rdata", "r")
    with warnings.catch_warnings(action="ignore"):
        study = _slots(dict(_pairs(rdata.parser.parse_file(path).object))["miniACC"])
        assays, clinical = _slots(study["ExperimentList"])["listData"], _slots(study["colData"])
        names = _values(_slots(assays)["names"])
        tables = {_VIEWS[name]: _table(x) for name, x in zip(names, assays.value, strict=True)}
        columns = rdata.conversion.convert(clinical["listData"])
    facts = pd.DataFrame({str(name): pd.Series(values) for name, values in columns.items()})
    time = facts["days_to_death"].fillna(facts["days_to_last_followup"]).astype(float)
    chosen = facts[list(_ANNOTATIONS)].rename(columns=_ANNOTATIONS)
    chosen.insert(1, "time", time)
    data = as_data(tables)
    data = replace(data, annotations=chosen.set_axis(facts["patientID"].astype(str)))
    data.labels, data.notices = data.annotations["subtype"].to_numpy(), [CREDIT]
    return data


def _table(assay: "RObject") -> pd.DataFrame:
    """Patients × features, from a matrix or from a SummarizedExperiment that holds one."""
    slots = _slots(assay)
    if "assays" in slots:
        buckets = _slots(slots["assays"])[".xData"].value.hash_table.value
        fields = dict(pair for bucket in buckets for pair in _pairs(bucket))
        assay = _slots(fields[".->data"])["listData"].value[0]
        features, barcodes = slots["NAMES"], _slots(slots["colData"])["rownames"]
    else:
        features, barcodes = slots["dimnames"].value
    patients = [barcode[_PATIENT] for barcode in _values(barcodes)]
    values = np.ma.filled(assay.value.astype(float), np.nan).reshape(len(patients), -1)
    return pd.DataFrame(values, patients, _values(features))


def _pairs(node: "RObject") -> "Iterator[tuple[str, RObject]]":
    """The names and values of one of R's linked lists."""
    while node.tag is not None:
        value, rest = node.value
        yield (node.tag.referenced_object or node.tag).value.value.decode(), value
        node = rest


def _slots(node: "RObject") -> "dict[str, RObject]":
    return {} if node.attributes is None else dict(_pairs(node.attributes))


def _values(texts: "RObject") -> list[str]:
    return [text.value.decode() for text in texts.value]
