from datetime import timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace
from tenacity import stop_after_attempt

from spanledger.schemas.batch import Batch
from spanledger.schemas.errors import SinkDown
from spanledger.schemas.events import Message, ModelCall, SessionOpen
from spanledger.schemas.usage import Usage
from spanledger.streams.settle import settler as settle
from tests.events import START, deliver, event

TRACE = "ab" * 16


def call(**fields):
    """1,000 input tokens at $2.50 a million."""
    return event(ModelCall, **{"provider": "openai", "model": "gpt-4o", "usage": Usage(input_tokens=1000), **fields})


def column(services, sql):
    return [next(iter(row.values())) for row in services.store.query(sql).rows]


def total(services):
    return column(services, "SELECT sum(cost_usd) FROM usage")[0]


def fail_insert(services, monkeypatch, table, *, lands, times):
    """The real store, with some inserts into one table timing out before or after they land."""
    insert, failures = services.store._send, iter(range(times))

    def flaky(name, *rows):
        failing = name == table and next(failures, None) is not None
        if lands or not failing:
            insert(name, *rows)
        if failing:
            raise SinkDown("timed out")

    monkeypatch.setattr(services.store, "_send", flaky)
    services.pipeline.retrying = services.pipeline.retrying.copy(sleep=lambda _: None, stop=stop_after_attempt(3))


def test_span_sent_twice_is_one_row_before_any_merge(services):
    services.store.execute("SYSTEM STOP MERGES")
    events = [call() for _ in range(16)]
    deliver(services, *events)
    deliver(services, events[3])
    assert column(services, "SELECT count() FROM otel_traces") == [16]
    assert total(services) == 16 * Decimal("0.0025")


def test_redelivery_with_a_later_time_keeps_the_first_month(services):
    first = call()
    deliver(services, first)
    deliver(services, replace(first, time=first.time + timedelta(days=40)))
    assert column(services, "SELECT time FROM events") == [first.time]
    assert column(services, "SELECT toMonth(time) FROM usage") == [START.month]


@pytest.mark.parametrize("order", [1, -1])
def test_reported_usage_replaces_unreported_in_either_order(services, order):
    whole = call()
    for copy in [replace(whole, usage=None, partial=True, status="unknown"), whole][::order]:
        deliver(services, copy)
    assert column(services, "SELECT status FROM usage") == ["priced"]
    assert column(services, "SELECT JSONHas(body, 'usage') FROM events") == [1]


def test_same_ids_in_another_tenant_or_session_are_other_events(services):
    first = call()
    deliver(services, first, replace(first, tenant="other"), replace(first, session="s2"))
    assert total(services) == 3 * Decimal("0.0025")
    assert services.store.explore("SELECT count() AS n FROM usage", "other").rows == [{"n": 1}]


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("table", ["span_rows", "usage_rows", "dirty_marks"])
def test_failed_write_is_retried_and_counted_once(services, monkeypatch, table, lands):
    fail_insert(services, monkeypatch, table, lands=lands, times=2)
    deliver(services, call())
    assert column(services, "SELECT cost_usd FROM sessions") == [Decimal("0.0025")]


def test_sink_that_stays_down_is_not_acknowledged(services, monkeypatch):
    fail_insert(services, monkeypatch, "usage_rows", lands=False, times=3)
    with pytest.raises(SinkDown):
        services.pipeline.send(Batch([call()]))


def test_vault_down_writes_no_token(services, monkeypatch):
    def down(*_):
        raise SinkDown("the vault is down")

    monkeypatch.setattr(services.vault, "write", down)
    services.pipeline.retrying = services.pipeline.retrying.copy(stop=stop_after_attempt(1))
    with pytest.raises(SinkDown):
        services.pipeline.send(Batch([event(Message, role="user", text="write to ada@example.com")]))
    assert column(services, "SELECT count() FROM events") == [0]


def test_already_stored_counts_only_repeats(services):
    services.pipeline.count_stored = True
    events = [call() for _ in range(5)]
    deliver(services, *events[:2])
    deliver(services, *events)
    assert services.pipeline.already_stored == 2


def test_late_event_is_settled_into_its_session(services):
    opened, later = event(SessionOpen, transport="sip", release="r7"), call(time=START + timedelta(seconds=90))
    deliver(services, later)
    deliver(services, replace(opened, time=START))
    sql = "SELECT events, transport, release, duration_seconds FROM sessions"
    assert services.store.query(sql).rows == [
        {"events": 2, "transport": "sip", "release": "r7", "duration_seconds": 90}
    ]


def test_trace_joins_its_session_when_a_later_span_names_it(services):
    deliver(services, call(session="", by_trace=True, trace_id=TRACE))
    assert column(services, "SELECT session_id FROM sessions") == [TRACE]
    deliver(services, call(session="s1", by_trace=True, trace_id=TRACE), call(session="s1"))
    assert services.store.query("SELECT session_id, events, cost_usd FROM sessions").rows == [
        {"session_id": "s1", "events": 3, "cost_usd": Decimal("0.0075")}
    ]


def test_marks_of_a_crashed_worker_are_settled_by_another(services, monkeypatch):
    services.pipeline.send(Batch([call()]))
    monkeypatch.setattr(settle, "WRITER", "another worker")
    assert services.settler.settle_due() == 0
    monkeypatch.setattr(settle, "ABANDONED_SECONDS", 0)
    assert [services.settler.settle_due(), services.settler.settle_due()] == [1, 0]


def test_stale_settlement_cannot_replace_a_newer_one(services, monkeypatch):
    services.pipeline.send(Batch([call()]))
    held = []
    with monkeypatch.context() as patch:
        patch.setattr(services.store, "insert", lambda *arguments: held.append(arguments))
        services.settler.settle_all()
    deliver(services, call())
    for table, rows in held:
        services.store.insert(table, rows)
    assert column(services, "SELECT events FROM sessions") == [2]


def test_session_waits_longer_to_settle_again_as_it_grows(services, monkeypatch):
    monkeypatch.setattr(settle, "PAUSE_MS_PER_EVENT", 60_000)
    deliver(services, call())
    services.pipeline.send(Batch([call(), call(session="new")]))
    assert services.settler.settle_due() == 1


def test_long_sessions_are_read_a_few_at_a_time_and_all_settle(services, monkeypatch):
    monkeypatch.setattr(settle, "GROUP_BYTES", 500)
    calls = {"long": 10, "a": 1, "b": 1}
    services.pipeline.send(Batch([call(session=name) for name, count in calls.items() for _ in range(count)]))
    groups = []
    settle.Settler(services.store, [lambda sessions: groups.append({each.id for each in sessions})]).settle_all()
    assert groups == [{"a", "b"}, {"long"}]
    assert column(services, "SELECT events FROM sessions ORDER BY session_id") == [1, 1, 10]


def test_many_long_session_ids_settle_on_a_server(server_store, cli, services):
    cli("init")
    deliver(services, *(call(session=f"{number}" + "长" * 500) for number in range(150)))
    assert column(services, "SELECT count() FROM sessions") == [150]
