"""Apache Kafka from Maven, with a plain and a SASL_SSL listener; or librdkafka's mock cluster."""

import base64
import hashlib
import ipaddress
import re
import shutil
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock
from platformdirs import user_cache_path

from .process import HOST, NotInstalled, Process, free_port

POM = Path(__file__).with_name("pom.xml")
JAVA = [
    "java",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]
USER, PASSWORD = "relay", "only-for-tests"
_PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"


class Kafka(Process):
    def __init__(self, folder: Path, **properties):
        java = [*JAVA, "-cp", f"{_jars()}/*"]
        port, secure, controller = free_port(), free_port(), free_port()
        self.brokers, self.secure_brokers = f"{HOST}:{port}", f"{HOST}:{secure}"
        self.data, self.certificate, self.private_key = folder / "data", folder / "broker.crt", folder / "broker.key"
        self._certify(folder / "broker.pem")
        listeners = f"PLAINTEXT://{self.brokers},SASL_SSL://{self.secure_brokers}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{HOST}:{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{_PLAIN} required user_{USER}="{PASSWORD}";',
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{_SCRAM} required;",
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "log.dirs": self.data,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            **properties,
        }
        file = folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        user = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        command = [*java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", file, "-S", user]
        subprocess.run(command, check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], folder / "log", port)

    def ready(self):
        return super().ready() and Producer({"bootstrap.servers": self.brokers}).list_topics(timeout=60).brokers

    def _certify(self, keystore):
        """One self-signed certificate serves as the authority, the broker's and the clients'."""
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=test broker")
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), critical=False)
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        self.certificate.write_bytes(certificate.public_bytes(pem))
        self.private_key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        keystore.write_bytes(self.private_key.read_bytes() + self.certificate.read_bytes())


class MockKafka:
    """It lives as long as its client, keeps a few megabytes of each partition, and makes topics on first use."""

    def __init__(self):
        self._client = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._client.list_topics(timeout=10).brokers.values()
        self.brokers = f"{broker.host}:{broker.port}"


def read_topic(brokers, topic):
    """Every message that the topic holds, in batches, since the client refuses to read over a million at once."""
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "reader", "enable.auto.commit": False})
    try:
        numbers = consumer.list_topics(topic, timeout=30).topics[topic].partitions
        partitions = [TopicPartition(topic, number, 0) for number in numbers]
        count = sum(consumer.get_watermark_offsets(partition, timeout=30)[1] for partition in partitions)
        consumer.assign(partitions)
        while count:
            messages = consumer.consume(min(count, 50_000), timeout=120)
            assert messages, f"{count} messages of {topic} did not come"
            count -= len(messages)
            yield messages
    finally:
        consumer.close()


def _jars():
    missing = NotInstalled("Kafka needs Java 17 and Maven (on Debian: apt-get install default-jre-headless maven)")
    if not (shutil.which("java") and shutil.which("mvn")):
        raise missing
    version = re.search(r"\d+", subprocess.run(["java", "--version"], capture_output=True, text=True).stdout)
    if not version or int(version[0]) < 17:
        raise missing
    folder = (
        user_cache_path("spanledger", ensure_exists=True) / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest():.12}"
    )
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            pom = shutil.copy(POM, folder.with_suffix(".xml"))  # Maven writes beside it.
            fetch = ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={folder}.part"]
            subprocess.run(fetch, check=True)
            folder.with_suffix(".part").rename(folder)
    return folder
