"""The promises, checked from outside. Each check yields what it finds wrong."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from confluent_kafka.admin import AdminClient

from benchmarks.faults.rigs import Cluster
from benchmarks.faults.traffic import LOOKS_PLANTED
from spanledger.sinks.clickhouse.engine import Request
from spanledger.sinks.vault.access_log import Asker
from tests.servers.kafka import read_topic
from tests.servers.process import wait_until

_SENT = """
    SELECT tenant, session_id, if(type = 'span', span_id, event_id) AS id FROM events
    WHERE type = 'span' OR source = 'native'"""
_TOKENS = """
    SELECT DISTINCT arrayJoin(extractAll(body, '<[A-Z_]+_[0-9a-f]+>')) AS token FROM events
    WHERE tenant = {tenant:String}"""
_SETTLED = """
    SELECT count() AS n FROM sessions
    WHERE (tenant, session_id, events) IN (SELECT tenant, session_id, count() FROM events GROUP BY ALL)"""


def stored_once(rig, traffic, services):
    rows = services.store.query(_SENT).rows
    stored = Counter(tuple(row.values()) for row in rows)
    if lost := traffic.events - stored.keys():
        yield f"{len(lost):,} acknowledged events are lost, such as {min(lost)}"
    if extra := stored - Counter(traffic.events):
        yield f"{extra.total():,} events are doubled or were never sent, such as {min(extra)}"
    rejects, refused = len(services.store.query("SELECT reject_id FROM rejects").rows), traffic.rejects + rig.poisoned
    if rejects != refused:
        yield f"{rejects} rejects are kept, of {refused}"


def totals(rig, traffic, services):
    sql = "SELECT tenant, sumIf(quantity, unit = 'token') AS tokens, sum(cost_usd) AS usd FROM usage GROUP BY tenant"
    metered = {row["tenant"]: (row["tokens"], row["usd"]) for row in services.store.query(sql).rows}
    expected = {tenant: (tokens, traffic.cost_usd[tenant]) for tenant, tokens in traffic.tokens.items()}
    if metered != expected:
        yield f"metered {metered}, not {expected}"


def tokens_open(rig, traffic, services):
    for tenant, values in traffic.values.items():
        tokens = {row["token"] for row in services.store.query(_TOKENS, tenant=tenant).rows}
        opened = services.vault.reveal_all(tenant, tokens, Asker("faults", "a check"), "reveal", "every token")
        if shut := tokens - opened.keys():
            yield f"{len(shut):,} tokens of {tenant} do not open, such as {min(shut)}"
        if missing := values - {value.decode() for value in opened.values()}:
            yield f"{len(missing):,} planted values of {tenant} are behind no token, such as {min(missing)}"


def verify(rig, traffic, services):
    if (verifying := rig.launch("verify")).child.wait():
        yield verifying.output[-1000:].strip()


def nothing_leaks(rig, traffic, services):
    for place, content in _everything_kept(rig, services):
        if leaked := {found.decode() for found in LOOKS_PLANTED.findall(content)} & traffic.planted:
            yield f"{len(leaked):,} planted values are in {place}"


def _everything_kept(rig, services):
    """Tables and topics as their readers see them, since their files are compressed; and then every file."""
    store = services.store
    for row in store.query(
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'"
    ).rows:
        request = Request(sql=f"SELECT * FROM {row['name']}", database=store.database, format="TabSeparatedRaw")
        yield f"the table {row['name']}", store.engine.run(request)
    folders = [rig.folder]
    if isinstance(rig, Cluster):
        folders.append(rig.postgres.data.parent)
        admin = AdminClient({"bootstrap.servers": rig.kafka.brokers})
        for topic in [name for name in admin.list_topics(timeout=30).topics if not name.startswith("__")]:
            for messages in read_topic(rig.kafka.brokers, topic):
                parts = (part or b"" for message in messages for part in (message.key(), message.value()))
                yield f"the topic {topic}", b"\n".join(parts)
    for file in (file for folder in folders for file in _files(folder)):
        with suppress(OSError):  # The servers merge and remove files as they run.
            yield str(file), file.read_bytes()


def _files(folder):
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def settled(rig, traffic, services):
    """While a server runs it is waited for, since what a killed process left is taken up only after a minute."""

    def count():
        return services.store.query(_SETTLED).rows[0]["n"]

    sessions = traffic.sessions.total()
    with suppress(AssertionError):
        wait_until(lambda: count() == sessions or not rig.settles, rig.timeout_seconds / 3, pause=1)
    if (done := count()) != sessions:
        yield f"{done:,} of {sessions:,} sessions are settled"


ALL = [settled, stored_once, totals, tokens_open, verify, nothing_leaks]


def findings(rig, traffic, chosen):
    with rig.services() as services:
        return [f"{check.__name__}: {found}" for check in chosen for found in check(rig, traffic, services)]
