"""Fitted objects as JSON and raw arrays, and back.

Arrays and objects are listed once each, parts before wholes, and named elsewhere as {"ref": position}.
So what was shared stays shared, and nothing can contain itself. Tuples, sets and dicts are written as
{"tuple": [...]} and so on, because every JSON object here is such a wrapper.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.corpus.styled import StyledText
from textkin.errors import InputError, option
from textkin.measures.base import Measure
from textkin.measures.lookup import catalogue
from textkin.store import kinds  # noqa: F401  (fills the registry)
from textkin.store.checks import check_matrix, check_object, require
from textkin.store.migration import upgraded
from textkin.store.registry import FROM_VERSION_1, KINDS, State, class_of, defaults, layout, tag_of

_PLAIN = {str, int, float, bool, type(None)}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_DTYPES = {np.dtype(code).newbyteorder("<").str for code in "?bBhHiIqQefd"}
_EXPANSION_RATIO, _EXPANSION_FLOOR = 1000, 250_000_000
_OBJECT_BYTES = 100


class Encoder:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.blobs: list[Any] = []
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each value, so that its id is not reused

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return value.item()
        if isinstance(value, StyledText):
            return {"styled": [str.__str__(value), self._each(map(list, value.runs))]}
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None  # only fitting draws from it
        if isinstance(value, list | range):
            return self._each(value)
        if isinstance(value, Mapping):
            return {"dict": [self._each(value), self._each(value.values())]}
        if type(value) in _COLLECTIONS.values():
            items = value if isinstance(value, tuple) else sorted(value, key=repr)
            return {type(value).__name__: self._each(items)}
        if id(value) not in self._seen:
            self.objects.append(self._record(value))
            self._seen[id(value)] = len(self.objects) - 1, value
        return {"ref": self._seen[id(value)][0]}

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [value if type(value) in _PLAIN else self.encode(value) for value in values]

    def _record(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, sp.csr_array):
            check_matrix(value)
            parts = self._each((value.data, value.indices, value.indptr))
            return {"tag": "matrix", "parts": parts, "shape": self._each(value.shape)}
        if isinstance(value, type) and issubclass(value, Measure):
            value = value()
        if isinstance(value, Measure):
            kind = type(value)
            is_ours = kind in catalogue().values()
            record = {"tag": "measure" if is_ours else "user-measure"}
            record["name"] = kind.name if is_ours else kind.__name__
        elif tag := tag_of(value):
            record = {"tag": tag}
        elif inspect.isroutine(value):
            raise InputError(
                "it holds a function, such as a tokenizer, and a model file holds no code; fit on token lists"
            )
        else:
            raise InputError(
                f"it holds a {type(value).__name__}, and a model file holds only textkin's own estimators, "
                "measures and Vectorizer, with plain settings"
            )
        held = vars(value)
        own: type = type(value)
        names = _user_layout(own, held) if record["tag"] == "user-measure" else layout(own)
        held = held | {name: getattr(value, name) for name in _properties(own)}
        state = {name: self.encode(held[attribute]) for name, attribute in names.items() if attribute in held}
        check_object(value)  # what would not load must not be written
        return record | {"state": state}

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind in "OUT":
            tag = "objects" if array.dtype.kind == "O" else "strings"
            return {"tag": tag, "shape": array.shape, "items": self._each(array.ravel().tolist())}
        dtype = array.dtype.newbyteorder("<")
        if dtype.str not in _DTYPES:
            raise InputError(f"it holds {array.dtype} values; use strings or numbers as labels")
        self.blobs.append(np.ascontiguousarray(array, dtype).ravel().view(np.uint8).data)
        return {"tag": "array", "dtype": dtype.str, "shape": array.shape, "blob": len(self.blobs) - 1}


class Decoder:
    """`read_model` explains `shell` and `overrides`.

    References could make a few bytes stand for endless work. So each object is charged its size with every
    reference written out, against an allowance in proportion to the file's size.
    """

    def __init__(
        self,
        version: int,
        blobs: list[np.ndarray],
        file_bytes: int,
        measures: Iterable[type[Measure]],
        shell: Callable[[type], type],
        overrides: Mapping[str, Any],
    ) -> None:
        self._blobs = dict(enumerate(blobs))
        self._allowance = max(_EXPANSION_FLOOR, _EXPANSION_RATIO * file_bytes)
        self._measures = {kind.__name__: kind for kind in measures}
        self._version, self._shell, self._overrides = version, shell, overrides
        self._objects: list[tuple[Any, int]] = []

    def build(self, records: list[dict[str, Any]]) -> Any:
        """The last object, which holds the others."""
        for record in records:
            before = self._allowance
            self._charge(_OBJECT_BYTES)
            self._objects.append((self._build(record), before - self._allowance))
        return self._objects[-1][0]

    def _charge(self, n_bytes: int) -> None:
        self._allowance -= n_bytes
        require(self._allowance >= 0, "it stands for far more than it holds")

    def _decode(self, value: Any) -> Any:
        if isinstance(value, list):
            self._charge(len(value))
            return [item if type(item) in _PLAIN else self._decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((wrapper, content),) = value.items()
        if wrapper == "ref":
            found, size = self._objects[content]
            self._charge(size)
            return found
        if wrapper == "dict":
            return dict(zip(*self._decode(content), strict=True))
        if wrapper == "styled":
            text, runs = content
            edges = [0, *(edge for start, stop, _ in runs for edge in (start, stop)), len(text)]
            require(edges == sorted(edges), "a text's emphasis lies outside it")
            return StyledText(text, map(tuple, runs))
        return _COLLECTIONS[wrapper](self._decode(content))

    def _build(self, record: dict[str, Any]) -> Any:
        tag = record["tag"]
        if tag in ("array", "objects", "strings"):
            array = self._items(record).reshape(record["shape"])
            self._charge(max((array.nbytes, *array.shape)))
            return array
        if tag == "matrix":
            data, indices, indptr = self._decode(record["parts"])
            require(indices.dtype.kind == indptr.dtype.kind == "i", "a matrix's indices are not integers")
            matrix = sp.csr_array((data, indices, indptr), shape=tuple(record["shape"]))
            check_matrix(matrix)
            return matrix
        state = {name: self._decode(part) for name, part in record["state"].items()}
        state |= {name: value for name, value in self._overrides.items() if name in state}
        if self._version == 1:
            state = upgraded(tag, state)
            if tag in FROM_VERSION_1 and tag not in KINDS and tag != "measure":
                return state
        return self._object(self._class(record), tag, state)

    def _object(self, kind: type, tag: str, state: State) -> Any:
        """A file may not replace a method, or a derived value that kernels trust."""
        names = layout(kind)
        # Format 1 also kept any attribute that a user had put on an estimator.
        if tag == "user-measure" or (self._version == 1 and not dataclasses.is_dataclass(kind)):
            names = {name: name for name in state if not hasattr(kind, name)} | names
        for name in state.keys() - names.keys():
            raise ValueError(f"{kind.__name__} has no attribute {name!r:.60}")
        value: Any = object.__new__(kind)
        vars(value).update(defaults(kind) | {names[name]: part for name, part in state.items()})
        for name in vars(value).keys() & _properties(kind):
            setattr(value, name, vars(value).pop(name))
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
            require(field.name in vars(value), f"{kind.__name__} lacks {field.name}")
        check_object(value)
        return value

    def _items(self, record: dict[str, Any]) -> np.ndarray:
        if record["tag"] == "array":
            require(record["dtype"] in _DTYPES, "an array has an unknown type")
            dtype = np.dtype(record["dtype"])
            flat = np.frombuffer(self._blobs.pop(record["blob"]), dtype)
            return flat.view(np.uint8) != 0 if dtype.kind == "b" else flat.astype(dtype.type, copy=False)
        items = record["items"]
        require(set(map(type, items)) <= _PLAIN, "an array holds more than strings and numbers")
        if record["tag"] == "objects":
            return np.array(items, object)
        self._charge(4 * len(items) * max(map(len, items), default=0))  # each is as wide as the longest
        return np.array(items, str)

    def _class(self, record: dict[str, Any]) -> type:
        tag, name = record["tag"], record.get("name", "")
        if tag == "user-measure":
            if name not in self._measures:
                raise InputError(
                    f"it uses the measure {name!r:.60}, which is not part of textkin; supply that class, "
                    f"with {option('measures')}"
                )
            return self._measures[name]
        if tag == "measure" and name in catalogue():
            return catalogue()[name]
        if tag not in KINDS:
            raise InputError(f"it holds a {name or tag!r:.60}, which this textkin lacks; upgrade textkin")
        return self._shell(class_of(tag))


def _properties(kind: type) -> list[str]:
    return [name for name in layout(kind).values() if isinstance(getattr(kind, name, None), property)]


def _user_layout(kind: type, held: State) -> dict[str, str]:
    """A user's measure need not declare its settings, so all that it holds is stored but for caches."""
    return {name: name for name in held if not isinstance(getattr(kind, name, None), cached_property)}
