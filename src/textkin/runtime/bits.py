"""A machine instruction that Numba has but does not document."""

from typing import Any

from numba.cpython.unsafe import numbers

trailing_zeros: Any = numbers.trailing_zeros
