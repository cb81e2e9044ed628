"""Real Kafka, PostgreSQL and worker processes."""

import base64
import json
import os
import re
import socket
import time
from contextlib import closing
from datetime import date

import pytest
from confluent_kafka import Producer

from spanledger.app.demo.week import traffic_on, week_before
from spanledger.app.services import Services
from spanledger.client.kafka import KafkaTransport
from spanledger.schemas.batch import MAX_BYTES, Batch
from spanledger.schemas.errors import SetupError, SinkDown
from spanledger.schemas.events import Message, ToolResult
from spanledger.schemas.settings import Settings
from spanledger.schemas.settings.kafka import KafkaSettings
from spanledger.sources.kafka.encryption import TENANT_BYTES
from spanledger.streams.kafka.consumer import Consumer
from spanledger.streams.kafka.topics import Topics
from tests.cluster.conftest import new_key
from tests.events import event
from tests.server.test_traces import as_json, as_protobuf, span
from tests.servers.kafka import PASSWORD, USER, read_topic
from tests.servers.process import HOST, wait_until

# Tokens and some ids are keyed hashes, which differ from vault to vault.
EVENTS = (
    "SELECT tenant, session_id, time, sequence, replaceRegexpAll(body, '[0-9a-f]{8,}', '') FROM events ORDER BY ALL"
)
USAGE = "SELECT tenant, session_id, time, model, meter, quantity, status, cost_usd FROM usage ORDER BY ALL"
SESSIONS = "SELECT * FROM sessions ORDER BY tenant, session_id"


def changed(settings, **values):
    return KafkaSettings(**settings.model_dump() | values)


def test_two_workers_match_embedded_though_one_is_killed(cluster, tmp_path, monkeypatch):
    week = list(week_before(date(2026, 9, 8)))
    days = [traffic_on(week[0], "south"), *(traffic_on(day, "north") for day in week)]
    doomed, survivor = cluster.start_worker(), cluster.start_worker()
    for worker in (doomed, survivor):
        worker.wait_for(lambda worker=worker: "reading" in worker.output)
    # Traffic flows until both have written. The kill then comes with the rest waiting in the topic.
    doomed.wait_for(
        lambda: (
            cluster.services.transport.send(days[0])
            or cluster.rows("SELECT uniqExact(writer) AS n FROM manifests") == [{"n": 2}]
        )
    )
    for day in days:
        cluster.services.transport.send(day)
    doomed.kill()
    assert cluster.lag() > 0
    cluster.drain()
    assert survivor.stop() == 0
    cluster.services.settler.settle_all()

    with Services(Settings.model_construct(home=tmp_path / "embedded")) as embedded:
        for day in days:
            embedded.pipeline.send(day)
        embedded.settler.settle_all()
        assert len(cluster.rows(EVENTS)) == sum(len(day.events) for day in days)
        for query in (EVENTS, USAGE, SESSIONS):
            assert cluster.rows(query) == embedded.store.query(query).rows


def test_a_recorded_name_is_in_no_message_table_or_log_and_reveals(cluster, cli, outside_data, postgres_server):
    recording = outside_data / "recordings/openai-realtime/three-turns-cached-audio.jsonl"
    cli("ingest", recording)
    cluster.start_worker()
    cluster.drain()
    (first, *_) = cluster.rows("SELECT body FROM events WHERE body LIKE '%<PERSON%' ORDER BY sequence")
    name = cli("vault", "reveal", re.search(r"<PERSON_\w+>", first["body"])[0], "--reason", "test").out.strip()
    assert name in recording.read_text()

    (messages,) = read_topic(cluster.kafka.brokers, cluster.kafka.topic)
    assert messages
    assert not any(name.encode() in message.key() + message.value() for message in messages)
    for table in cluster.rows("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine != 'View'"):
        assert name not in str(cluster.rows(f"SELECT * FROM {table['name']}"))
    assert name not in cluster.logs()


def test_poison_and_a_message_with_an_unknown_key_stall_nothing_and_the_latter_replays(cluster, cli, monkeypatch):
    later_key = new_key()
    with Producer({"bootstrap.servers": cluster.kafka.brokers}) as producer:
        for poison in (b"ada@example.com", None):
            producer.produce(cluster.kafka.topic, poison)
    with closing(KafkaTransport(changed(cluster.kafka, transport_keys=later_key))) as ahead:
        ahead.send(Batch([event(Message, id="early", tenant="north", role="user", text="Hello.")]))
    cluster.services.transport.send(Batch([event(Message, id="good", role="user", text="Hello.")]))

    worker = cluster.start_worker()
    cluster.drain()
    worker.wait_for(lambda: cluster.rows("SELECT * FROM sessions"))
    assert worker.stop() == 0
    assert cluster.rows("SELECT event_id FROM events") == [{"event_id": "good"}]
    causes = sorted(row["cause"] for row in cli("rejects", "list", "-o", "json").rows)
    assert [cause[:22] for cause in causes] == ["encrypted with the unk"] + ["not an encrypted messa"] * 2
    assert "unknown key" in worker.output
    assert "example.com" not in worker.output

    monkeypatch.setenv(
        "SPANLEDGER_KAFKA_TRANSPORT_KEYS", f"{os.environ['SPANLEDGER_KAFKA_TRANSPORT_KEYS']},{later_key}"
    )
    monkeypatch.delenv("SPANLEDGER_KAFKA_BROKERS")
    cli("rejects", "replay", expect=1)
    assert cluster.rows("SELECT tenant FROM events WHERE event_id = 'early'") == [{"tenant": "north"}]


def test_a_collectors_topic_is_read_for_its_tenant_in_both_encodings(cluster, cli, monkeypatch):
    topic = f"{cluster.kafka.topic}.otlp"
    monkeypatch.setenv("SPANLEDGER_KAFKA_OTLP_TOPICS", json.dumps({topic: "north"}))
    with Producer({"bootstrap.servers": cluster.kafka.brokers, "compression.type": "lz4"}) as producer:
        producer.list_topics(topic, timeout=10)  # Only so does the mock cluster make a topic.
        cli("init")
        for value in (as_protobuf(span(1)), as_json(span(2)), b"\xff ada@example.com"):
            producer.produce(topic, value)
    assert f"Messages in {topic} that wait for a worker: 3" in cli("status").err
    cluster.kafka = Settings().kafka
    cluster.start_worker()
    cluster.drain()
    stored = cluster.rows("SELECT tenant, body FROM events WHERE type = 'span'")
    assert [(row["tenant"], "<EMAIL" in row["body"]) for row in stored] == [("north", True)] * 2
    assert cluster.rows("SELECT tenant, source FROM rejects") == [{"tenant": "north", "source": "otlp"}]
    assert "example.com" not in cluster.logs()


def round_trip(settings, batch):
    with closing(KafkaTransport(settings)) as transport, closing(Consumer(settings)) as consumer:
        transport.send(batch)
        record = wait_until(lambda: consumer.take(1))
        assert Topics(settings).lag() == {settings.topic: 1}
        consumer.commit(record.generation, {(record.topic, record.partition): record.offset + 1})
        assert Topics(settings).lag() == {settings.topic: 0}
        assert record.tenant == transport._cipher.message_key("default", "another")[:TENANT_BYTES]
        assert abs(record.received - time.time()) < 600
        return transport._cipher.decrypt(record.value)[0]


def test_the_largest_event_passes_the_broker_and_both_clients(real_kafka, topic):
    settings = Settings().kafka
    assert Topics(settings).create(settings.topic)
    assert not Topics(settings).create(settings.topic)
    batch = Batch([event(ToolResult, call_id="c", result=base64.b85encode(os.urandom(MAX_BYTES * 4 // 5)).decode())])
    assert round_trip(settings, batch) == batch


@pytest.fixture
def secured(real_kafka, topic):
    return changed(
        Settings().kafka,
        brokers=real_kafka.secure_brokers,
        security_protocol="SASL_SSL",
        username=USER,
        password=PASSWORD,
        ca_file=real_kafka.certificate,
        certificate_file=real_kafka.certificate,
        key_file=real_kafka.private_key,
    )


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_sasl_and_mutual_tls_reach_both_clients(secured, mechanism):
    settings, batch = changed(secured, sasl_mechanism=mechanism), Batch([event(Message, role="user", text="Hello.")])
    Topics(settings).create(settings.topic)
    assert round_trip(settings, batch) == batch


@pytest.mark.parametrize(
    ("wrong", "advice"), [({"password": "hunter2"}, "password"), ({"ca_file": None}, "certificates")]
)
def test_a_refused_connection_names_the_setting(secured, wrong, advice):
    with pytest.raises(SetupError, match=advice) as refusal:
        Topics(changed(secured, send_seconds=2, **wrong)).require()
    assert "hunter2" not in str(refusal.value)


def test_without_a_broker_nothing_is_acknowledged():
    with socket.socket() as held:  # Bound and not listening, so that no other test's server can take the port.
        held.bind((HOST, 0))
        settings = KafkaSettings(brokers=f"{HOST}:{held.getsockname()[1]}", transport_keys=new_key(), send_seconds=1)
        with closing(KafkaTransport(settings)) as transport, pytest.raises(SinkDown, match="cannot be reached"):
            transport.send(Batch([event(Message, role="user", text="Hello.")]))


def test_a_missing_topic_says_to_run_init(real_kafka, topic, cli):
    assert "spanledger init" in cli("worker", expect=2).err
    with closing(KafkaTransport(changed(Settings().kafka, send_seconds=6))) as transport:  # noqa: SIM117
        with pytest.raises(SetupError, match="spanledger init"):
            transport.send(Batch([event(Message, role="user", text="Hello.")]))


@pytest.mark.parametrize("command", ["init", "worker"])
@pytest.mark.parametrize("key", ["SPANLEDGER_KAFKA_TRANSPORT_KEYS", "SPANLEDGER_VAULT_MASTER_KEY"])
def test_a_cluster_refuses_to_start_without_a_key_and_says_how_to_make_it(topic, cli, monkeypatch, command, key):
    monkeypatch.delenv(key)
    message = cli(command, expect=2).err
    assert key in message
    assert "openssl rand -base64 32" in message


@pytest.mark.parametrize(
    "values", [{"username": "u", "password": "p"}, {"security_protocol": "SASL_SSL"}, {"ca_file": __file__}]
)
def test_a_security_setting_that_would_be_ignored_is_refused(values):
    with pytest.raises(ValueError, match="security_protocol"):
        KafkaSettings(**values)
