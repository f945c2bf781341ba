"""Validated user data, which is read-only. Two objects are equal when their contents are."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Data:
    name: str = field(compare=False)
    digest: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))
        contents = hashlib.sha256()
        for key, part in vars(self).items():
            if key != "name":
                contents.update(part.data if hasattr(part, "tobytes") else repr(part).encode())
        object.__setattr__(self, "digest", contents.hexdigest())

    @property
    def copy_name(self) -> str:
        """The name under which a result keeps its copy."""
        kind = "beliefs-{}.parquet" if isinstance(self, BeliefTable) else "activation-{}.npz"
        return kind.format(self.digest[:12])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies and pickles come through here too, and would otherwise be writable."""
        vars(self).update({key: _sealed(part) for key, part in state.items()})


def _sealed(part: Any) -> Any:
    """An array as a copy that rests on bytes, so that not even its flags can make it writable."""
    import numpy as np

    if not isinstance(part, np.ndarray):
        return part
    return np.frombuffer(part.tobytes(), part.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class BeliefTable(Data):
    """A belief pool, in the order of its rows."""

    value: NDArray[np.float64]
    alignment: NDArray[np.float64]
    cluster: NDArray[np.int32]
    """Positions in `cluster_names`; all zero when there are no clusters."""
    cluster_names: tuple[str, ...]

    def __repr__(self) -> str:
        clusters = f" in {len(self.cluster_names)} clusters" if self.cluster_names else ""
        return f"<BeliefTable {self.name!r}: {len(self.value):,} beliefs{clusters}>"


@dataclass(frozen=True, eq=False, repr=False)
class ActivationMatrix(Data):
    """A(b, q) as compressed sparse rows, with sorted questions and no stored zeros."""

    starts: NDArray[np.int64]
    question: NDArray[np.int32]
    strength: NDArray[np.float64]
    shape: tuple[int, int]

    def __repr__(self) -> str:
        beliefs, questions = self.shape
        return f"<ActivationMatrix {self.name!r}: {beliefs:,} beliefs × {questions:,} questions>"
