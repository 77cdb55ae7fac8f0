"""What a benchmark reports: figures, each judged by its ratio to a limit of the same machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from harness import Database, Installation

MAX_GROWTH = 1.5  # of the cost of a unit of work, when there is ten times as much


class Unit(Enum):
    SECONDS = auto()
    PER_SECOND = auto()
    BYTES = auto()
    COUNT = auto()

    def show(self, value: float) -> str:
        if self is Unit.PER_SECOND:
            return f"{value:,.0f} /s" if value >= 100 else f"{value:.1f} /s"
        if self is Unit.BYTES:
            return f"{value / 1e6:,.1f} MB" if value >= 1e5 else f"{value:,.0f} B"
        if self is Unit.COUNT:
            return f"{value:,.0f}"
        if value >= 1:
            return f"{value:.2f} s"
        return f"{value * 1e3:.2f} ms" if value >= 1e-4 else f"{value * 1e6:.2f} us"


@dataclass(frozen=True)
class Limit:
    name: str
    value: float
    unit: Unit = Unit.SECONDS


@dataclass(frozen=True)
class Figure:
    name: str
    value: float  # in the limit's unit
    limit: Limit
    target: float | None = None  # the lowest ratio allowed for a rate, and the highest for anything else

    @property
    def ratio(self) -> float:
        return self.value / self.limit.value

    @property
    def is_rate(self) -> bool:
        return self.limit.unit is Unit.PER_SECOND

    @property
    def meets_target(self) -> bool:
        if self.target is None:
            return True
        return self.ratio >= self.target if self.is_rate else self.ratio <= self.target


def growth(name: str, usual: float, tenfold: float, unit: Unit = Unit.SECONDS) -> Figure:
    """Compares the cost of one unit of work at the usual size with that at ten times the size."""
    return Figure(name, tenfold, Limit("usual size", usual, unit), MAX_GROWTH)


def medians(rounds: Sequence[list[Figure]]) -> list[Figure]:
    """Returns, for each figure, the round with the median ratio."""
    return [sorted(repeats, key=lambda figure: figure.ratio)[len(rounds) // 2] for repeats in zip(*rounds, strict=True)]


# One round of a quick measurement.  It is called several times on the same database.
Workload = Callable[[Database], list[Figure]]

# One round of a long measurement, which starts the servers that it needs.
Study = Callable[[Installation], list[Figure]]
