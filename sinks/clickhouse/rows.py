"""The rows of the tables that hold events and rejects."""

import hashlib
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import msgspec
from msgspec import Struct

from ...schemas.rows import Redacted, row_version

EARLIEST_DAY = date(2020, 1, 1)
"""Earlier times share this first day, and future ones tomorrow's, so that odd clocks cannot make partitions at will."""


class SpanRow(Struct, kw_only=True, gc=False):
    tenant: str
    stream: str
    event_id: str
    version: int
    time: datetime
    sequence: int
    duration_ns: int
    type: str
    source: str
    trace_id: str
    span_id: str
    subject: str
    region: str
    body: str
    received_at: datetime

    @classmethod
    def of(cls, event: Redacted, now: datetime) -> "SpanRow":
        """An event with no trace context gets one trace for its session and a span of its own."""
        reported = getattr(event, "usage", None) is not None
        return cls(
            tenant=event.tenant,
            stream=event.stream,
            event_id=event.id,
            version=row_version(now, 2 * reported + (not event.partial)),
            time=event.time,
            sequence=event.sequence,
            duration_ns=event.duration_ns,
            type=event.type,
            source=event.source,
            trace_id=event.trace_id or _trace_of(event.tenant, event.stream),
            span_id=event.span_id or _digest(8, event.stream, event.id),
            subject=event.subject,
            region=event.region,
            body=msgspec.json.encode(event).decode(),
            received_at=now,
        )


class Placement(Struct, frozen=True, gc=False):
    """The unsigned columns that say where a span or a charge is stored, and which session shows it."""

    first_day: date
    session_id: str


class StreamEntry(Struct, frozen=True):
    """A row of `stream_index`."""

    tenant: str
    session_id: str
    stream: str
    first_day: date


class TraceSession(Struct, frozen=True):
    tenant: str
    stream: str
    session_id: str
    version: int


class Expiry(Struct, frozen=True):
    tenant: str
    stream: str
    version: int


class DirtyMark(Struct, frozen=True):
    tenant: str
    stream: str
    live: bool
    writer: str


class RejectRow(Struct, kw_only=True):
    tenant: str
    reject_id: str
    version: int
    time: datetime
    source: str
    place: str
    position: int
    cause: str
    bytes: int
    replayed: bool = False
    stream: str = ""
    region: str = ""


def microseconds(time: datetime) -> int:
    return (time - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


@lru_cache(1024)
def _trace_of(tenant: str, stream: str) -> str:
    return _digest(16, tenant, stream)


def _digest(size: int, first: str, second: str) -> str:
    return hashlib.blake2b(f"{first}\0{second}".encode(), digest_size=size).hexdigest()
