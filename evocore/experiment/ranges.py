"""The syntax of values, lists and ranges."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from decimal import Decimal, InvalidOperation
from itertools import islice
from math import isfinite, prod
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from evocore.errors import InputError, not_allowed
from evocore.experiment.decimals import meant, meant_steps
from evocore.parameters import CENTRES, MAX_SCORE, parameter

MAX_CELLS = 5_000_000
OFF_WORDS = ("off", "none")


class Span(NamedTuple):
    """A continuous range, from which `sensitivity` samples."""

    low: float
    high: float
    logarithmic: bool

    def __str__(self) -> str:
        ends = f"{self.low}:{self.high}"
        return f"log:{ends}" if self.logarithmic else ends


def span(key: str, typed: Any) -> Span | None:
    """Read start:stop or log:start:stop as a span. Return None for anything else."""
    if not _is_range(key, typed) or "," in typed:
        return None
    parts = [part.strip() for part in typed.lower().split(":")]
    logarithmic = parts[0] == "log"
    if len(ends := parts[logarithmic:]) != 2:
        return None
    values = [single(key, end) for end in ends]
    if None in values or not all(map(isfinite, values)) or (logarithmic and min(values) <= 0):
        limit = "above 0 and finite" if logarithmic else "finite"
        raise InputError(f"{key} = {typed!r} is not a valid range: both ends must be {limit}.", key)
    return Span(min(values), max(values), logarithmic)


def check_grid(sides: Mapping[str, int]) -> None:
    """Refuse a grid with these numbers of levels if it is past the limit."""
    if (count := prod(sides.values())) > MAX_CELLS:
        shown = " × ".join(f"{length:,} {key}" for key, length in sides.items() if length > 1)
        raise InputError(
            f"The grid has {count:,} cells ({shown}), past the limit of {MAX_CELLS:,}."
        )


def length(key: str, typed: Any) -> int:
    """Count the values that were typed, repeats included, without listing them."""
    if isinstance(typed, str):
        parts = typed.split(",")
        return sum(_range(key, part)[0] if _is_range(key, part) else 1 for part in parts)
    if isinstance(typed, range):
        return max(0, -((typed.start - typed.stop) // typed.step))
    return len(typed) if isinstance(typed, Sized) and getattr(typed, "ndim", None) != 0 else 1


def named_scale(key: str, typed: Any) -> Literal["linear", "log"] | None:
    """Return the scale of a range. A list or a single value names none."""
    if not _is_range(key, typed) or "," in typed:
        return None
    return "log" if typed.strip().lower().startswith("log") else "linear"


def parse(key: str, typed: Any) -> Any:
    """Read and check one value of a parameter, or a tuple if `typed` is a list or a range."""
    found, declaration = _parse(key, typed), parameter(key)
    if declaration.is_number and found is not None:
        levels = found if isinstance(found, tuple) else (found,)
        # Every parameter allows one interval, so the extremes vouch for the rest.
        for level in (*(level for level in levels if level != level), min(levels), max(levels)):
            declaration.check(level)
    return found


def _parse(key: str, typed: Any) -> Any:
    if isinstance(typed, str):
        # Only the table can tell whether a comma is part of a column's name.
        if parameter(key).kind == "text" or ("," not in typed and ":" not in typed):
            return single(key, typed)
        _check_commas(key, typed)
        typed = [part for part in typed.split(",") if part.strip()]
    elif getattr(typed, "ndim", None) == 0:
        return single(key, meant(typed[()]) if typed.dtype.kind == "f" else typed.item())
    elif isinstance(typed, Mapping | bytes) or not isinstance(typed, Iterable):
        return single(key, typed)
    elif getattr(typed, "ndim", 1) > 1:
        raise InputError(
            f"{key} is given a table, and must be {parameter(key).allowed}. Your own data goes in "
            "beliefs_file or activation_file."
        )
    _check_length(key, length(key, typed))
    values: list[Any] = []
    for part in meant_steps(list(islice(typed, MAX_CELLS + 1))):
        if _is_range(key, part):
            values += _range(key, part)[1]
        else:
            values.append(single(key, part))
        _check_length(key, len(values))
    if not values or None in values:
        raise parameter(key).refusal(typed)
    return tuple(dict.fromkeys(values))


def _check_commas(key: str, typed: str) -> None:
    """Refuse a comma inside a number, as in 1,000 or 0,05, which would be read as a list."""
    start = "a comma separates values"
    if grouped := re.search(r"(?<![\d.])[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*(?![\d.])", typed):
        raise not_allowed(
            key, typed, f"{start}. For one number, write {grouped[0].replace(',', '_')}."
        )
    if decimal := re.search(r"(-?[\d.]*),\s*(0\d+)", typed):
        whole = "0" if "." in decimal[1] else decimal[1]
        raise not_allowed(
            key,
            typed,
            f"{start}, and this looks like a decimal comma. "
            f"For one number, write {whole}.{decimal[2]}.",
        )


def single(key: str, typed: Any) -> Any:
    """Convert one value to the parameter's declared type, or refuse it."""
    spec, typed = parameter(key), meant(typed)
    word = typed.strip().lower() if isinstance(typed, str) else None
    if spec.kind == "text":
        if not (word or isinstance(typed, Integral)) or isinstance(typed, bool):
            raise spec.refusal(typed)
        return str(typed).strip()
    if spec.kind == "zero" and word in CENTRES:
        return word
    if spec.takes_off and (typed is None or word in OFF_WORDS):
        return spec.default
    if spec.kind == "choice" and (choice := re.sub("[- ]", "_", word or "")) in spec.choices:
        return choice
    if spec.kind == "bool" and (isinstance(typed, bool) or word in ("true", "false")):
        return typed is True or word == "true"
    if spec.kind not in ("int", "float", "zero") or isinstance(typed, bool):
        raise spec.refusal(typed)
    if isinstance(typed, float) and spec.kind == "float":
        return float(typed) + 0.0
    if word is None and not isinstance(typed, Real | Decimal):
        raise spec.refusal(typed)
    try:
        exact = Decimal(word or str(typed if isinstance(typed, Integral) else float(typed)))
        number = float(exact) + 0.0
    except InvalidOperation, ValueError:
        if ends := re.fullmatch(r"(-?[\d.]*\d) ?(?:-|–|\.\.|to) ?(-?[\d.]*\d)", word or ""):
            hint = f"For a range, write {ends[1]}:{ends[2]}."
            raise spec.refusal(typed, hint) from None
        raise spec.refusal(typed) from None
    if spec.kind == "zero" and not abs(number) <= MAX_SCORE:
        raise spec.refusal(typed)
    if spec.kind != "int":
        return number
    if not isfinite(number) or exact != exact.to_integral_value():
        raise spec.refusal(number)
    return int(exact)


def _check_length(key: str, count: int | Decimal) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"{key} has {float(count):,.10g} values, past the limit of {MAX_CELLS:,} cells.", key
        )


def _is_range(key: str, part: object) -> bool:
    return isinstance(part, str) and ":" in part and parameter(key).kind in ("int", "float")


def _range(key: str, text: str) -> tuple[int, Iterator[Any]]:
    """Return the number of values in a range, and an iterator that makes them on demand."""

    def fault(cause: str) -> InputError:
        return InputError(f"{key} = {text.strip()!r} is not a valid range: {cause}.", key)

    whole = parameter(key).kind == "int"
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

    values: Iterable[str | Decimal]
    if logarithmic:
        count = rest[0]
        if min(start, stop) <= 0 or count < 2 or count != count.to_integral_value():
            raise fault("both ends must be above 0, and the count a whole number of at least 2")
        low, ratio, last = float(start), float(stop / start), int(count) - 1
        values = (_log_value(low, ratio, i / last) for i in range(last + 1))
    elif rest:
        step = rest[0]
        # 1:1:50 is MATLAB's start:step:stop, and is refused. 5:5:1 can only mean one value.
        swapped = _leads(start, step, stop)
        if not (_leads(start, stop, step) or (start == stop and step and not swapped)):
            hint = f", as in {parts[0]}:{parts[2]}:{parts[1]}" if swapped else ""
            raise fault(
                f"the step must lead from start to stop. The order is start:stop:step{hint}"
            )
        count = (stop - start) / step + 1
        values = (start + i * step for i in range(int(count)))
    else:
        steps = _round_steps(abs(stop - start), whole)
        count = Decimal(steps + 1)
        values = (start + (stop - start) * i / steps for i in range(steps + 1))
    _check_length(key, count)
    return int(count), (round(Decimal(x)) if whole else float(x) + 0.0 for x in values)


def _log_value(low: float, ratio: float, share: float) -> str:
    """Return low × ratio ** share to 12 digits, which are the same on every machine.

    The last bit of a float's power depends on the machine. In the one case in a thousand where
    that could change a digit, the power is computed in decimals, which is exact but slow.
    """
    value = low * ratio**share
    digits = f"{value * (1 - 2e-15):.12g}"
    if digits == f"{value * (1 + 2e-15):.12g}":
        return digits
    return f"{low * float(Decimal(ratio) ** Decimal(share)):.12g}"


def _leads(start: Decimal, stop: Decimal, step: Decimal) -> bool:
    """Say whether at least one step fits between start and stop."""
    return step != 0 and (stop - start) / step >= 1


def _round_steps(span: Decimal, whole: bool) -> int:
    """Find the fewest parts, from 10 to 50, into which a step of 1, 2 or 5 × 10ⁿ cuts the span."""
    for parts in range(10, 51):
        step = (span / parts).normalize()
        if step.as_tuple().digits in ((1,), (2,), (5,)) and (step >= 1 or not whole):
            return parts
    return 10
