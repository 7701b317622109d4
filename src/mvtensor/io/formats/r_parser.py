"""rdata's parser, taught to step over the parts of real objects at which it stops."""

import re
from typing import Any

import numpy as np
from rdata import parser
from rdata.parser._xdr import ParserXDR

# R's own numbers for its types, from serialize.c.
_RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND, _HAS_ATTRIBUTES = 24, 248, 250, 252, 0x200
_LIST, _CALL, _LIST_WITH_ATTRIBUTES, _CALL_WITH_ATTRIBUTES = 2, 6, 239, 240
_OF_BYTECODE = {_LIST, _CALL, 21, _CALL_WITH_ATTRIBUTES, 243, 244}


def _sequence(state: Any) -> Any:
    """rdata's own ends a falling sequence, such as ``20:1``, two numbers early."""
    length, start, step = map(int, state.value)
    return _info("INT"), start + step * np.arange(length, dtype=np.int32)


def _info(kind: str) -> Any:
    return parser.RObjectInfo(parser.RObjectType[kind], False, False, False, 0, 0)


# R 4.3 also wraps lists, as it does vectors.
_COMPACT = {b"wrap_list": parser.DEFAULT_ALTREP_MAP[b"wrap_real"], **parser.DEFAULT_ALTREP_MAP}
_COMPACT[b"compact_intseq"] = _sequence


def parse(data: bytes) -> Any:
    """The tree of values in the unpacked bytes of a file."""
    if not (header := re.match(rb"(RDX\d\n)?X\n", data)):
        return parser.parse_data(data, altrep_constructor_dict=_COMPACT).object
    reader = _Parser(memoryview(data), expand_altrep=True, altrep_constructor_dict=_COMPACT)
    reader.file.seek(header.end())
    return reader.parse_all().object


class _Parser(ParserXDR):
    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> Any:
        known = [] if reference_list is None else reference_list
        # Among a compiled function's constants, any other type is followed by a whole value.
        info_int = _CALL_WITH_ATTRIBUTES if info_int == _LIST_WITH_ATTRIBUTES else info_int
        if info_int in _OF_BYTECODE:
            return super().parse_R_object(known, bytecode_rep_list, info_int)
        flags = int.from_bytes(self.file.read(4))
        if (kind := flags & 255) not in (_RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
            self.file.seek(-4 * bool(flags), 1)
            return super().parse_R_object(known)
        nothing = parser.RObject(_info("NILVALUE"), None, None)
        if kind == _RAW:
            self.parse_string(self.parse_int())
        if kind == _PACKAGE:
            self.parse_int()
            self._parse_vector_value(known)
            known.append(nothing)
        if flags & _HAS_ATTRIBUTES:
            nothing.attributes = self.parse_R_object(known)
        return nothing
