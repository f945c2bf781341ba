"""Validated user data, which is read-only. Two objects are equal when their contents are."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

lazy import numpy as np
lazy from numpy.typing import NDArray

from evocore.inputs.headers import Header, Selection

# A dataclass evaluates its annotations, but not these aliases, so `--help` does not load NumPy.
type Floats = NDArray[np.float64]
type Positions = NDArray[np.int32]
type Offsets = NDArray[np.int64]


@dataclass(frozen=True)
class Data:
    name: str = field(compare=False)
    digest: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))
        contents = hashlib.sha256()
        for part in self._contents():
            contents.update(part.data if hasattr(part, "tobytes") else repr(part).encode())
        object.__setattr__(self, "digest", contents.hexdigest())

    def _contents(self) -> tuple[Any, ...]:
        """What identifies the data. Stored results hold its digest, so this must not change."""
        return ()

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which a result's copy is read."""
        return {}

    @property
    def copy_name(self) -> str:
        """The name under which a result keeps its copy."""
        kind = "beliefs-{}.parquet" if isinstance(self, BeliefTable) else "activation-{}.npz"
        return kind.format(self.digest[:12])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies and pickles come through here too, and would otherwise be writable."""
        vars(self).update({key: _sealed(part) for key, part in state.items()})


def _sealed(part: Any) -> Any:
    """Copy an array into immutable bytes, so that not even its flags can make it writable."""
    if not isinstance(part, np.ndarray):
        return part
    return np.frombuffer(part.tobytes(), part.dtype).reshape(part.shape)


class Origin(NamedTuple):
    """What is known of a table's rows as they were given."""

    dropped: tuple[int, ...] = ()
    """The positions of the incomplete rows that were left out."""
    dropped_names: tuple[str, ...] = ()
    index: Any = None
    """A DataFrame's labels, for all its rows."""


@dataclass(frozen=True, eq=False, repr=False)
class BeliefTable(Data):
    """A belief pool, in the order of its rows."""

    value: Floats
    scores: Floats
    """A row for each of the `judges`."""
    cluster: Positions
    """Positions in `cluster_names`; all zero when there are no clusters."""
    cluster_names: tuple[str, ...]
    judges: tuple[str, ...] = ("alignment",)
    """The alignment columns, sorted."""
    names: tuple[str, ...] = ()
    selection: Selection = field(default_factory=Selection)
    origin: Origin = field(default_factory=Origin)
    reversed: tuple[str, ...] = ()
    """The names, such as `-errors`, under which a lower score is the better one."""

    @property
    def alignment(self) -> Floats:
        """The one judge's scores, or a row for each of several."""
        return self.scores[0] if len(self.judges) == 1 else self.scores

    def members(self, level: str) -> list[int]:
        """The rows of `scores` that a value of `alignment_column` names."""
        return sorted(map(self.judges.index, Header(self.judges).members(level)))

    def only(self, level: str) -> BeliefTable:
        """The table without the judges that this value of `alignment_column` does not name."""
        rows = self.members(level)
        judges = tuple(self.judges[row] for row in rows)
        return replace(self, scores=self.scores[rows], judges=judges)

    def _contents(self) -> tuple[Any, ...]:
        chosen = self.selection
        headers = (chosen.value_column, self.judges, chosen.cluster_column, chosen.name_column)
        usual = headers == ("value", ("alignment",), None, None)
        own = () if usual else (headers, self.names)
        signs = (name for name in (chosen.value_column, *self.judges) if name in self.reversed)
        return self.value, self.scores, self.cluster, self.cluster_names, *own, *signs

    @property
    def options(self) -> dict[str, Any]:
        return self.selection._asdict()

    def __repr__(self) -> str:
        clusters = f" in {len(self.cluster_names)} clusters" if self.cluster_names else ""
        left_out = f", {len(dropped):,} left out" if (dropped := self.origin.dropped) else ""
        return f"<BeliefTable {self.name!r}: {len(self.value):,} beliefs{clusters}{left_out}>"


@dataclass(frozen=True, eq=False, repr=False)
class ActivationMatrix(Data):
    """A(b, q) as compressed sparse rows, with sorted questions and no stored zeros."""

    starts: Offsets
    question: Positions
    strength: Floats
    shape: tuple[int, int]
    labels: Any = None
    """Of the rows, by which they are matched with beliefs."""
    label_column: str | None = None
    """The column that held them: empty for a file's index, and None for a DataFrame's."""

    def _contents(self) -> tuple[Any, ...]:
        return self.starts, self.question, self.strength, self.shape

    def __repr__(self) -> str:
        beliefs, questions = self.shape
        return f"<ActivationMatrix {self.name!r}: {beliefs:,} beliefs × {questions:,} questions>"
