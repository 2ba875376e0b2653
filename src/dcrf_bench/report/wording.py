"""Numbers, lists and settings as they stand in the report's sentences."""

from collections.abc import Iterable

from dcrf_bench.settings.systems import Measure


def listed(names: Iterable[str]) -> str:
    """Join names as a sentence does.

    >>> listed("abc")
    'a, b and c'
    """
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    """Return a number with its noun.

    >>> counted(1, "seed"), counted(1200, "seed")
    ('one seed', '1,200 seeds')
    """
    return f"one {noun}" if number == 1 else f"{number:,} {noun}s"


def capitalised(text: str) -> str:
    """Raise the first letter and, unlike `str.capitalize`, leave the others alone."""
    return text[:1].upper() + text[1:]


def with_sign(value: float, digits: int = 3) -> str:
    """Write a number with a plus or a true minus sign, which it keeps if it rounds to 0.

    >>> with_sign(-0.0001), with_sign(-1e-17)
    ('−0.000', '+0.000')
    """
    return f"{round(value, 12) + 0.0:+.{digits}f}".replace("-", "−")


def over_seeds(seeds: int) -> str:
    """Say what a cell holds that sums up this many seeds."""
    return f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"


def scale_of(measure: Measure) -> int:
    """Return the factor between a measure's stored values and those that are shown."""
    return 100 if measure.percent else 1


def heading_of(measure: Measure) -> str:
    """Return a measure's title with its unit, for a column or an axis."""
    return measure.title + " (%)" * measure.percent


def score_text(measure: Measure, value: float) -> str:
    """Write a stored score as the tables show it."""
    return f"{scale_of(measure) * value:.{measure.digits}f}" + "%" * measure.percent


def gap_text(measure: Measure, difference: float, signed: bool = False) -> str:
    """Write a difference of two scores. Without a sign, the sentence must give its direction."""
    shown = scale_of(measure) * difference
    number = with_sign(shown, measure.digits) if signed else f"{abs(shown):.{measure.digits}f}"
    return number + " points" * measure.percent
