"""The FCS files of flow and mass cytometers, with an event in each row."""

import re
from pathlib import Path

import numpy as np

from mvtensor.core.errors import InputError, import_extra
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import view_name
from mvtensor.io.names import as_index
from mvtensor.io.options import Reading

# What the instrument and the gating programs record about an event.
_NO_MARKER = re.compile(
    r"(?i)time|(event|cell).?(length|#|n(o|um(ber)?)|id|count)|cent(er|re)|offset|width|residual"
    r"|(sample|file).?(id|n(o|um(ber)?))|(bead|bc_separation|mahalanobis).?dist|hdr-.+|doublet"
)


def read_fcs(path: Path, reading: Reading) -> RawView:
    """The channels on their linear scale, compensated by the file's own spillover matrix."""
    # Many instruments misstate where the events end, so their number is checked instead.
    lenient = {"ignore_offset_error": True, "ignore_offset_discrepancy": True}
    file = import_extra("flowio", "fcs").FlowData(path, nextdata_offset=0, **lenient)
    if "24" in (file.text[f"p{n + 1}b"].strip() for n in range(file.channel_count)):
        raise InputError(f"{path} has 24-bit numbers, which are not read. Export it as FCS 3.1.")
    values = file.as_array().reshape(file.event_count, file.channel_count)
    channels = as_index(file.pnn_labels)
    if int(file.text.get("nextdata", 0)):
        reading.note(f"{path} holds several data sets, and only the first was read.")
    size, *cells = file.text.get("spillover", file.text.get("spill", "0")).split(",")
    columns = channels.get_indexer_for(cells[: int(size)])
    reading.offer(["compensated", "raw"], "layer")
    # Some instruments list the channels, but no matrix.
    if 0 < len(columns) < len(cells) and columns.min() >= 0 and reading.layer != "raw":
        spillover = np.array(cells[len(columns) :], dtype=float).reshape(len(columns), -1)
        values[:, columns] = values[:, columns] @ np.linalg.inv(spillover)
        reason = "the channels were compensated by the file's spillover matrix"
        reading.guess(str(path), "--layer", "compensated", reason, undo="--layer raw")
    names = as_index(s.strip() or n for s, n in zip(file.pns_labels, channels, strict=True))
    names = names.where(~names.duplicated(keep=False), names + " " + channels)
    is_fact = channels.str.fullmatch(_NO_MARKER).astype(bool) & ~names.isin(reading.keep)
    view = RawView(view_name(path), str(path), values, None, names, format="FCS")
    return view.features_aside(is_fact)
