"""The syntax of values, lists and ranges."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from itertools import islice
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

from evocore.errors import InputError
from evocore.parameters import refusal, spec_of

MOST_CELLS = 5_000_000


def parse(key: str, typed: Any) -> Any:
    """One value of a parameter, or a tuple of them if `typed` is a list or a range."""
    if isinstance(typed, str):
        if "," not in typed and ":" not in typed:
            return _single(key, typed)
        if grouped := re.search(r"(?<![\d.])[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*(?![\d.])", typed):
            raise InputError(
                f"{key} = {typed!r} is not allowed: a comma separates values. "
                f"For one number, write {grouped[0].replace(',', '_')}."
            )
        typed = [part for part in typed.split(",") if part.strip()]
    elif getattr(typed, "ndim", None) == 0:
        return _single(key, typed.item())
    elif isinstance(typed, Mapping | bytes) or not isinstance(typed, Iterable):
        return _single(key, typed)
    if isinstance(typed, range):
        _check_length(key, (typed.stop - typed.start) // typed.step)
    elif hasattr(typed, "__len__"):
        _check_length(key, len(typed))
    values: list[Any] = []
    for part in islice(typed, MOST_CELLS + 1):
        if isinstance(part, str) and ":" in part and spec_of(key).kind in ("int", "float"):
            values += _range(key, part.strip())
        else:
            values.append(_single(key, part))
        _check_length(key, len(values))
    if not values or None in values:
        raise refusal(key, typed)
    return tuple(dict.fromkeys(values))


def _single(key: str, typed: Any) -> Any:
    spec = spec_of(key)
    word = typed.strip().lower() if isinstance(typed, str) else None
    if spec.default in (None, inf) and (typed is None or word in ("off", "none")):
        return spec.default
    if spec.kind == "choice" and word in spec.choices:
        return word
    if spec.kind == "bool" and (isinstance(typed, bool) or word in ("true", "false")):
        return typed is True or word == "true"
    if spec.kind not in ("int", "float") or isinstance(typed, bool):
        raise refusal(key, typed)
    if isinstance(typed, float) and spec.kind == "float":
        return float(typed) + 0.0
    if word is None and not isinstance(typed, Real | Decimal):
        raise refusal(key, typed)
    try:
        exact = Decimal(word or str(typed if isinstance(typed, Integral) else float(typed)))
        number = float(exact) + 0.0
    except (InvalidOperation, ValueError):
        raise refusal(key, typed) from None
    if spec.kind == "float":
        return number
    if not isfinite(number) or exact != exact.to_integral_value():
        raise refusal(key, number)
    return int(exact)


def _check_length(key: str, length: int | Decimal) -> None:
    if length > MOST_CELLS:
        raise InputError(
            f"{key} has {float(length):,.10g} values, past the limit of {MOST_CELLS:,} cells."
        )


def _range(key: str, text: str) -> list[Any]:
    def fault(cause: str) -> InputError:
        return InputError(f"{key} = {text!r} is not a valid range: {cause}.")

    whole = spec_of(key).kind == "int"
    parts = [part.strip() for part in text.lower().split(":")]
    logarithmic = parts[0] == "log"
    try:
        numbers = [Decimal(part) for part in parts[logarithmic:]]
    except InvalidOperation:
        numbers = []
    finite = all(number.is_finite() and abs(number.adjusted()) < 300 for number in numbers)
    if not finite or len(numbers) not in ((3,) if logarithmic else (2, 3)):
        raise fault("write start:stop, start:stop:step or log:start:stop:count")
    start, stop, *rest = numbers
    if whole and any(number != number.to_integral_value() for number in numbers):
        raise fault(f"{key} takes whole numbers")

    if logarithmic:
        count = rest[0]
        if min(start, stop) <= 0 or count < 2 or count != count.to_integral_value():
            raise fault("both ends must be above 0, and the count a whole number of at least 2")
        _check_length(key, count)
        low, ratio, last = float(start), float(stop / start), int(count) - 1
        values: list[Any] = [f"{low * ratio ** (i / last):.12g}" for i in range(last + 1)]
    elif start == stop:
        values = [start]
    elif rest:
        step = rest[0]
        if step == 0 or not (stop - start) / step >= 1:
            swapped = ":".join((parts[0], parts[2], parts[1]))
            hint = f", as in {swapped}" if stop and (step - start) / stop >= 1 else ""
            raise fault(
                f"the step must lead from start to stop. The order is start:stop:step{hint}"
            )
        count = (stop - start) / step + 1
        _check_length(key, count)
        values = [start + i * step for i in range(int(count))]
    else:
        steps = _round_steps(abs(stop - start), whole)
        values = [start + (stop - start) * i / steps for i in range(steps + 1)]
    return [round(Decimal(value)) if whole else float(value) + 0.0 for value in values]


def _round_steps(span: Decimal, whole: bool) -> int:
    """The fewest parts, from 10 to 50, into which a step of 1, 2 or 5 × 10ⁿ cuts the span."""
    for parts in range(10, 51):
        step = (span / parts).normalize()
        if step.as_tuple().digits in ((1,), (2,), (5,)) and (step >= 1 or not whole):
            return parts
    return 10
