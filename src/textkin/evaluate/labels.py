"""Number the usual kinds of labels quickly."""

from typing import Any

import numpy as np


def plain_codes(labels: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The sorted labels and each document's place among them, if all are text or all are whole numbers.

    None for anything else, which may be missing, mixed or nested and so needs a closer look.
    """
    if not isinstance(labels, (list, tuple)) and len(getattr(labels, "shape", ())) != 1:
        return None
    dtype = labels.dtype if isinstance(labels, np.ndarray) else None
    if dtype is not None and dtype.kind in "iub":
        return np.unique(labels, return_inverse=True)
    values = labels.tolist() if dtype is not None else list(labels)
    if set(map(type, values)) not in ({str}, {np.str_}, {int}):
        return None
    # Sorting only the distinct labels is several times faster than sorting a string for each document.
    distinct = list(set(values))
    classes, places = np.unique(
        np.array(distinct, dtype if type(distinct[0]) is str else None), return_inverse=True
    )
    place_of = dict(zip(distinct, places.tolist(), strict=True))
    return classes, np.fromiter(map(place_of.__getitem__, values), np.int64, len(values))
