"""Brings the derived columns of stored rows up to date, so that the views need no joins.

An amendment is a copy of a row with its signed columns unchanged and a later `amended_at`. Each is safe to repeat.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import date

from msgspec import Struct

from .store import Store, fill_sql, id_groups, read_sql

# One string is parsed several times as fast as an array of as many ids.
LISTED = "tenant = {tenant:String} AND charge_id IN CAST(splitByChar(',', {charge_ids:String}), 'Array(UUID)')"
_IDS_AT_ONCE = 2700


class _Shared(Struct):
    charge_id: str
    streams: list[str]


class _Trace(Struct):
    stream: str
    first_day: date


def relabel_traces(store: Store, tenant: str, first_days: Mapping[str, date]) -> None:
    """Give the rows of these traces the session that the trace has named since they were stored."""
    sql, days = read_sql(__file__, "mislabelled_traces"), list(set(first_days.values()))
    for traces in id_groups(first_days):
        if late := store.select(_Trace, sql, tenant=tenant, traces=traces, days=days):
            relabel(store, tenant, [trace.stream for trace in late], {trace.first_day for trace in late})


def relabel(store: Store, tenant: str, streams: list[str], days: Iterable[date]) -> None:
    scope = {"tenant": tenant, "streams": streams, "days": list(days)}
    for table in ("span_rows", "usage_rows"):
        store.execute(fill_sql(__file__, "relabel", table=table), **scope)


def shared_charges(store: Store, tenant: str, charge_ids: Iterable[str]) -> dict[str, list[str]]:
    """Those of these charges that several streams reported, with the streams."""
    return {
        row.charge_id: row.streams
        for ids in joined_ids(charge_ids)
        for row in store.select(
            _Shared, fill_sql(__file__, "shared_charges", charges=LISTED), tenant=tenant, charge_ids=ids
        )
    }


def amend_charges(store: Store, tenant: str, charge_ids: Collection[str], session_ids: Collection[str] = ()) -> None:
    """Pick the report that counts of each charge, and apply what settling has stored about it.

    A charge that has no response id is found only in the sessions that are named.
    """
    outdated = fill_sql(
        __file__, "outdated_charges", charges=LISTED, places=fill_sql(__file__, "places_of_charges", charges=LISTED)
    )
    sql = fill_sql(__file__, "amend_charges", outdated=outdated)
    for ids in joined_ids(charge_ids):
        for sessions in id_groups(session_ids) or [[]]:
            store.execute(sql, tenant=tenant, charge_ids=ids, session_ids=sessions)


def joined_ids(charge_ids: Iterable[str]) -> list[str]:
    """In order, so that each query reads a narrow range of the keys. ClickHouse sorts a UUID by its second half."""
    ids = sorted(charge_ids, key=lambda id: id[19:])
    return [",".join(ids[at : at + _IDS_AT_ONCE]) for at in range(0, len(ids), _IDS_AT_ONCE)]
