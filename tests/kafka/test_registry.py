"""Avro, Protobuf and JSON Schema, on a real Apicurio. A stand-in before it adds outages, TLS and authentication."""

import base64
import contextlib
import http.server
import json
import ssl
import threading
import time
import urllib.error
import urllib.request

import pytest
import trustme
from confluent_kafka import Message
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from ops import apicurio
from pipeline.errors import SettingsError, TryAgain
from pipeline.kafka import registry
from pipeline.kafka.records import SCHEMA_HEADER, ConsumerRecords
from pipeline.settings import Settings
from tests.support import eventually, json_lines, moodvane, refusal

BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}
REVIEW = {
    "type": "record",
    "name": "Review",
    "fields": [
        {"name": "text", "type": ["null", "string"]},
        {"name": "thread", "type": "string"},
        {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "photo", "type": "bytes"},
    ],
}
JSON = '{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}'
PROTO = """syntax = "proto3"; package shop; import "user.proto"; import "google/protobuf/timestamp.proto";
message Other {}
message Outer { message Post { string text = 1; User the_user = 2; int64 timestamp = 3; google.protobuf.Timestamp at = 4; } }"""


@pytest.fixture(scope="module")
def url():
    with apicurio.registry() as address:
        yield address


@pytest.fixture
def client(url):
    return SchemaRegistryClient({"url": url})


@contextlib.contextmanager
def gate(url, authorization, tls=None):
    """Passes requests on, unless they lack the header or its `status` is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.status or (self.headers["Authorization"] != authorization and 401), b"<html>"
            if not status:
                sent = self.rfile.read(int(self.headers["Content-Length"] or 0)) or None
                try:
                    answer = urllib.request.urlopen(urllib.request.Request(url + self.path, sent, dict(self.headers)))
                except urllib.error.HTTPError as error:
                    answer = error
                with answer:
                    status, body = answer.status, answer.read()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.url = None, f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def frame(number):
    return b"\0" + number.to_bytes(4)


def avro(client, text, thread="t", schema=REVIEW):
    review = {"text": text, "thread": thread, "photo": b"\xff", "timestamp": int(time.time() * 1000)}
    return AvroSerializer(client, json.dumps(schema), conf=BY_TOPIC)(
        review, SerializationContext(schema["name"], "value")
    )


def decoded(values, headers=None, **settings):
    messages = [Message("in", 0, offset, None, value, headers) for offset, value in enumerate(values)]
    records, rejects = registry.decoder(Settings(**settings))(ConsumerRecords.of(messages))
    return [
        rejects[row].reason if row in rejects else value and json.loads(value)
        for row, value in enumerate(records.documents)
    ]


def test_each_record_is_read_by_its_own_schema_and_only_bad_ones_are_rejected(url, client):
    client.register_schema(
        "user", Schema('syntax = "proto3"; package shop; message User { string name = 1; }', "PROTOBUF")
    )
    as_text = client.register_schema("post", Schema(PROTO, "PROTOBUF", [SchemaReference("user.proto", "user", 1)]))
    post = frame(as_text) + b"\x04\x02\x00" + b"\x0a\x04Good\x12\x03\x0a\x01u\x22\x02\x08\x01"
    fields = [
        {"name": name, "number": number, "type": "TYPE_STRING", "label": "LABEL_OPTIONAL"}
        for number, name in enumerate(("text", "lang"), 1)
    ]
    file = descriptor_pb2.FileDescriptorProto(
        name="note.proto", syntax="proto3", message_type=[{"name": "Note", "field": fields}]
    )
    kind = GetMessageClass(DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name["Note"])
    note = ProtobufSerializer(kind, client, BY_TOPIC)(kind(text="a"), SerializationContext("note", "value"))
    in_json = frame(client.register_schema("json", Schema(JSON, "JSON"))) + b'{"text": "b"}'
    review = avro(client, "Great")
    good = decoded([review, post, note, in_json, b'{"text": "c"}', None], schema_registry=url)
    assert good[0]["text"] == "Great" and good[0]["timestamp"].endswith("Z")
    assert good[1] == {"text": "Good", "the_user": {"name": "u"}, "at": "1970-01-01T00:00:01Z"}
    assert good[2:] == [{"text": "a", "lang": ""}, {"text": "b"}, {"text": "c"}, None]
    assert decoded([review[5:]], [(SCHEMA_HEADER, review[:5])], schema_registry=url) == good[:1]
    bad = [review[:-3], review + b"x", post[:-1], frame(as_text) + b"\x02\x7e", frame(999_999) + b"x"]
    assert decoded(bad, schema_registry=url) == ["BadEncoding"] * 4 + ["BadSchema"]


def test_a_registry_that_cannot_answer_rejects_nothing(url, client, tmp_path, monkeypatch):
    review, authority = avro(client, "Great"), trustme.CA()
    authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("worker").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert")
    with gate(url, "Bearer hushed", tls) as server:
        trusting = {"schema_registry_ca": str(tmp_path / "ca"), "schema_registry_cert": str(tmp_path / "cert")}
        trusting["schema_registry"] = server.url
        for settings, cause in [
            ({"schema_registry": server.url}, "not trusted"),
            (trusting, "credentials"),
            ({"schema_registry": url.replace("ccompat", "wrong").replace("//", "//u:hushed@")}, "its URL"),
        ]:
            with pytest.raises(TryAgain, match=cause) as raised:
                decoded([review], **settings)
            assert "hushed" not in str(raised.value)
        monkeypatch.setenv("MOODVANE_SCHEMA_REGISTRY_TOKEN", "hushed")
        assert decoded([review], **trusting)[0]["text"] == "Great"
        for server.status in (200, 404, 500):
            with pytest.raises(TryAgain):
                decoded([review], **trusting)
    with pytest.raises(SettingsError, match="http://"):
        decoded([review], schema_registry="registry:8081")


def test_the_stream_reads_and_writes_avro_and_waits_for_the_registry(site, url, client, tmp_path):
    assert "needs --schema-registry" in site.refused("--output-format", "avro")
    env = {"MOODVANE_SCHEMA_REGISTRY_PASSWORD": "hushed"}
    with gate(url, "Basic " + base64.b64encode(b"ops:hushed").decode()) as server:
        flags = ["--schema-registry", server.url, "--schema-registry-username", "ops"]
        with site.running(*flags, "--output-format", "avro", "--where", "thread!=spam", env=env) as run:
            good, bad = avro(client, "I love it, great"), avro(client, "Awful and broken")
            site.send([*[good] * 60, avro(client, "Buy", "spam"), bad[:-2], *[bad] * 30])
            site.read("sentiment", 90)
            server.status = 503
            site.send([avro(client, "Fine", schema=REVIEW | {"name": "Later"})])
            eventually(lambda: "waits: the schema registry answered 503" in run.log)
            assert len(site.read("sentiment")) == 90
            server.status = None
            results = [AvroDeserializer(client, conf=BY_TOPIC)(m.value()) for m in site.read("sentiment", 91)]
            assert "hushed" not in run.log
        assert len(results) == 91 and json.loads(results[0]["comment"])["text"] == "I love it, great"
        assert [(letter["exception"], letter["value"]) for letter in site.dead_letters(1)] == [
            ("BadEncoding", bad[:-2])
        ]
        (alert,) = json_lines(moodvane("tail", "alerts", "--exit", *site.flags, *flags, env=env).stdout)
        assert alert["context"] == "thread:t" and alert["examples"][0]["snippet"] == "Awful and broken"
        shown = json_lines(moodvane("tail", "--exit", *site.flags, *flags, env=env).stdout)
        assert shown == [result | {"comment": json.loads(result["comment"])} for result in results]
        assert moodvane("report", "-o", tmp_path / "r.json", *site.flags, *flags, env=env).returncode == 0
    assert "--schema-registry" in refusal(moodvane("tail", "--exit", *site.flags))
