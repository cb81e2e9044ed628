"""Who owns what: a subject's sessions, a session's traces, and the permanent marks of those that were erased."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from .database import delete_among, insert_new, select_among
from .keys import TenantKey
from .tables import erasures, links, owner_keys, raw_values

Link = tuple[str, str]
"""A parent and its child."""


class Sighting(Struct, frozen=True):
    """What an event says of its stream, whether or not it holds a value. All are redacted ids."""

    tenant: str
    stream: str
    session: str = ""
    subject: str = ""
    region: str = ""


class Scope(Struct, frozen=True):
    """A subject or a session, by its redacted id."""

    kind: Literal["subject", "session"]
    id: str

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    def owner(self, key: TenantKey) -> str:
        return key.subject(self.id) if self.kind == "subject" else key.stream(self.id)


def links_of(key: TenantKey, sightings: Iterable[Sighting]) -> set[Link]:
    found: set[Link] = set()
    for sighting in sightings:
        stream = key.stream(sighting.stream)
        if sighting.subject:
            found.add((key.subject(sighting.subject), stream))
        if sighting.session not in ("", sighting.stream):
            # Both ways: the subject that one trace names is the subject of the session's other traces too.
            found |= {(key.stream(sighting.session), stream), (stream, key.stream(sighting.session))}
    return found


def children(connection: Connection, tenant: str, parents: Collection[str]) -> list[Link]:
    query = links.select().where(links.c.tenant == tenant)
    return [(row.parent, row.child) for row in select_among(connection, query, links.c.parent, parents)]


def reach(connection: Connection, tenant: str, owners: Collection[str]) -> set[str]:
    """These owners and all that they lead to. No link leads to a subject, so it never crosses to another."""
    reached, fresh = set(owners), set(owners)
    while fresh := {child for _, child in children(connection, tenant, fresh)} - reached:
        reached |= fresh
    return reached


def erased(connection: Connection, tenant: str, owners: Collection[str]) -> set[str]:
    query = erasures.select().where(erasures.c.tenant == tenant)
    return {mark.owner for mark in select_among(connection, query, erasures.c.owner, owners)}


def destroy(connection: Connection, tenant: str, owners: Collection[str], now: int) -> None:
    """Needs a transaction that is `alone`, so that no writer is between its check of the marks and its insert."""
    insert_new(connection, erasures, [(tenant, owner, now) for owner in owners])
    delete_among(connection, owner_keys.c.owner, tenant, owners)
    delete_among(connection, raw_values.c.owner, tenant, owners)
