"""The types that the pipeline's steps pass to each other and to the sinks."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any, NewType

from msgspec import Struct, structs

from .events import Event

Redacted = NewType("Redacted", Event)
"""An event that has been through redaction. Only these become rows."""

StreamKey = tuple[str, str]
"""A tenant, and one of its sessions or traces."""

_CLOCK_BITS, _COMPLETENESS_BITS = 44, 6


@lru_cache(64)  # The rows of a batch share a time.
def row_version(written: datetime, completeness: int, revision: int = 0) -> int:
    """Rank the copies of one row: the highest revision wins, then the most complete (0 to 63), then the earliest."""
    earliness = (1 << _CLOCK_BITS) - 1 - int(written.timestamp() * 1000)
    return (revision << _COMPLETENESS_BITS | completeness) << _CLOCK_BITS | earliness


def completeness_and_earliness(version: int) -> tuple[int, int]:
    """A version without its revision."""
    return divmod(version % (1 << _COMPLETENESS_BITS + _CLOCK_BITS), 1 << _CLOCK_BITS)


class VaultEntry(Struct, kw_only=True, frozen=True):
    """A raw value on its way to the vault. Its owner is the subject, or else the stream; both are redacted ids."""

    tenant: str
    subject: str
    stream: str
    token: str
    value: bytes

    def __repr__(self) -> str:
        return f"<vault entry {self.token}>"


class Table(Struct):
    """A report's answer. It has column names even when it has no rows."""

    columns: list[str]
    rows: list[dict[str, Any]]

    @classmethod
    def of(cls, kind: type[Struct], rows: Iterable[Struct]) -> "Table":
        return cls(list(kind.__struct_fields__), [structs.asdict(row) for row in rows])
