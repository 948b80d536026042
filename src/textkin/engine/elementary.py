"""`log` and `exp` for a measure's `term`: libm's take one value at a time, these vectorise."""

import math
from typing import Any

import numpy as np

from textkin.engine.intrinsics import compiled_as


def log(x: Any) -> Any:
    """The natural logarithm of a positive, finite number, in that number's precision."""
    return np.log(x)


def exp(x: Any) -> Any:
    """e to the x, in x's precision. Compiled, it levels off just inside that precision's range."""
    return np.exp(x)


def _layout(x: Any) -> tuple[Any, Any, int]:
    return (np.float32, np.int32, 23) if str(x) == "float32" else (np.float64, np.int64, 52)


@compiled_as(log)
def _log(x: Any) -> Any:
    real, whole, fraction_bits = _layout(x)
    root_half = real(math.sqrt(0.5)).view(whole)
    one, ln2 = real(1), real(math.log(2))
    series = tuple(real(2 / (2 * n + 1)) for n in reversed(range(4 if real is np.float32 else 11)))

    def compute(x: Any) -> Any:
        # x = 2^power * m with m near 1, and ln m = 2 atanh(s) = 2(s + s³/3 + ...) for s = (m-1)/(m+1).
        bits = real(x).view(whole)
        power = whole(whole(bits - root_half) >> fraction_bits)
        m = whole(bits - whole(power << fraction_bits)).view(real)
        s = (m - one) / (m + one)
        total = series[0]
        for n in range(1, len(series)):
            total = total * (s * s) + series[n]
        return real(power) * ln2 + s * total

    return compute


@compiled_as(exp)
def _exp(x: Any) -> Any:
    real, whole, fraction_bits = _layout(x)
    limit = real(80 if real is np.float32 else 700)
    ln2, log2e = real(math.log(2)), real(1 / math.log(2))
    series = tuple(real(1 / math.factorial(n)) for n in reversed(range(7 if real is np.float32 else 14)))

    def compute(x: Any) -> Any:
        # e^x = 2^power * e^rest with a small rest; the power goes straight into the exponent bits.
        x = min(max(real(x), -limit), limit)
        power = np.rint(x * log2e)
        rest = x - power * ln2
        total = series[0]
        for n in range(1, len(series)):
            total = total * rest + series[n]
        return whole(real(total).view(whole) + whole(whole(power) << fraction_bits)).view(real)

    return compute
