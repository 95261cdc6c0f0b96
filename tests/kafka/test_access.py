"""Real listeners, with the authorizer on."""

import base64
import http.server
import json
import ssl
import threading
import time
from types import SimpleNamespace

import pytest
import trustme
from confluent_kafka.admin import AclBinding, AclBindingFilter, NewTopic
from cryptography.hazmat.primitives import serialization

from pipeline.errors import SettingsError
from pipeline.kafka import secrets, security
from pipeline.kafka.local.broker import LocalKafka, free_port
from pipeline.settings import Settings
from tests.support import Site, eventually, json_lines, moodvane, refusal

SECRET, WRONG = "made-up-s3cret", "wrong-s3cret"


def jwt(subject="admin", life=3600):
    parts = ({"alg": "none"}, {"sub": subject, "iat": int(time.time()) - 9000, "exp": int(time.time()) + life})
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts) + "."


class TokenServer(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        right = self.headers["Authorization"] == "Basic " + base64.b64encode(f"admin:{SECRET}".encode()).decode()
        self.send_response(200 if right and form == b"grant_type=client_credentials&scope=kafka" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": jwt(), "expires_in": "3600"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority, other = tmp_path_factory.mktemp("secured"), trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    other.cert_pem.write_to_path(folder / "other-ca.pem")
    other.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(folder / "stranger.pem")
    for name, host in (("broker", "127.0.0.1"), ("client", "client.example")):
        issued = authority.issue_cert(host)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        lock = (
            serialization.BestAvailableEncryption(SECRET.encode()) if name == "client" else serialization.NoEncryption()
        )
        pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
        (folder / f"{name}.pem").write_bytes(pem + issued.cert_chain_pems[0].bytes())
    (folder / "password").write_text(SECRET + "\r\n")
    (folder / "token").write_text(jwt() + "\n")
    protocols = {
        "PLAINTEXT": "PLAINTEXT",
        "CONTROLLER": "PLAINTEXT",
        "TLS": "SSL",
        "MUTUAL": "SSL",
        "SASL": "SASL_SSL",
        "CLEAR": "SASL_PLAINTEXT",
    }
    ports = {name: free_port() for name in protocols}
    logins = {
        "plain": f'plain.PlainLoginModule required user_admin="{SECRET}" user_limited="{SECRET}";',
        "scram-sha-256": "scram.ScramLoginModule required;",
        "scram-sha-512": "scram.ScramLoginModule required;",
        "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
    }
    settings = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^.*$/admin/",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "listener.name.clear.plain.connections.max.reauth.ms": 2000,
        "super.users": "User:ANONYMOUS;User:admin",
    } | {
        f"listener.name.{listener}.{name}.sasl.jaas.config": f"org.apache.kafka.common.security.{login}"
        for listener in ("sasl", "clear")
        for name, login in logins.items()
    }
    users = [
        part for bits in (256, 512) for part in ("--add-scram", f"SCRAM-SHA-{bits}=[name=admin,password={SECRET}]")
    ]
    broker = LocalKafka(
        folder / "kafka", ports["PLAINTEXT"], controller_port=ports["CONTROLLER"], settings=settings, format_args=users
    )
    with broker, http.server.ThreadingHTTPServer(("127.0.0.1", 0), TokenServer) as tokens:
        threading.Thread(target=tokens.serve_forever, daemon=True).start()

        def flags(listener, text):
            words = text.format(f=folder, url=f"http://127.0.0.1:{tokens.server_port}/token").split()
            return ["--brokers", f"127.0.0.1:{ports[listener]}", *words]

        yield SimpleNamespace(kafka=broker, flags=flags)
        tokens.shutdown()


CA, ADMIN = "--tls-ca {f}/ca.pem", "--sasl-username admin"
OAUTH = f"{CA} --sasl-mechanism OAUTHBEARER"
WAYS_IN = {
    "tls": ("TLS", CA),
    "mutual tls": ("MUTUAL", CA + " --tls-cert {f}/client.pem --tls-key-password-file {f}/password"),
    "plain": ("SASL", f"{CA} {ADMIN} --sasl-mechanism PLAIN"),
    "scram 256": ("SASL", f"{CA} {ADMIN} --sasl-mechanism SCRAM-SHA-256"),
    "scram 512 in the clear": ("CLEAR", f"{ADMIN} --sasl-mechanism SCRAM-SHA-512 --security-protocol SASL_PLAINTEXT"),
    "oauth token": ("SASL", OAUTH + " --sasl-token-file {f}/token"),
    "oauth client": ("SASL", f"{OAUTH} {ADMIN} --oauth-url {{url}} --oauth-scope kafka"),
}


def use_every_client(site, flags):
    """The producer, the consumers and both admin clients. Returns all that was printed."""
    env = {"MOODVANE_SASL_PASSWORD": SECRET}
    with site.running(*flags, env=env) as run:
        site.send([{"text": "I love it", "thread": "t"}, b"junk"])
        assert len(site.results(1)) == 1
        status = moodvane("status", *site.flags, *flags, env=env)
        assert len(json.loads(status.stdout)["workers"]) == 1
        assert "WARNING" not in run.log
        return run.log + status.stdout + status.stderr


@pytest.mark.parametrize("way", WAYS_IN)
def test_every_client_gets_in(secured, prefix, way):
    assert SECRET not in use_every_client(Site(secured.kafka, prefix), secured.flags(*WAYS_IN[way]))


@pytest.mark.parametrize(
    ("listener", "text", "words"),
    [
        (*WAYS_IN["plain"], "refused the name admin or its password"),
        (*WAYS_IN["scram 256"], "refused the name admin or its password"),
        (*WAYS_IN["oauth client"], "answered 401"),
        ("SASL", OAUTH, "refused the token"),
        ("TLS", "--tls-ca {f}/other-ca.pem", "not trusted"),
        ("MUTUAL", CA + " --tls-cert {f}/stranger.pem", "certificate"),
        ("MUTUAL", CA + " --tls-cert {f}/client.pem", "needs its password"),
        ("SASL", f"{CA} {ADMIN} --sasl-mechanism PLAIN --sasl-password-file {WRONG}", "cannot read"),
        ("CLEAR", f"{ADMIN} --sasl-mechanism PLAIN", "TLS"),  # it never falls back to the clear
    ],
    ids=range(9),
)
def test_a_wrong_credential_says_so_and_stays_secret(secured, prefix, listener, text, words):
    env = {
        "MOODVANE_SASL_PASSWORD": WRONG,
        "MOODVANE_SASL_TOKEN": jwt(WRONG, life=-3600),
        "MOODVANE_TLS_KEY_PASSWORD": WRONG,
    }
    line = Site(secured.kafka, prefix).refused(*secured.flags(listener, text), env=env)
    assert words in line
    assert not any(secret in line for secret in env.values())


def test_help_shows_no_secret():
    assert SECRET not in moodvane("run", "--help", env={"MOODVANE_SASL_PASSWORD": SECRET}).stdout
    assert SECRET not in refusal(moodvane("status", "--brokers", f"admin:{SECRET}@127.0.0.1:1"))


def test_the_printed_acls_are_enough_on_the_printed_topics(secured, prefix):
    site, env = Site(secured.kafka, prefix), {"MOODVANE_SASL_PASSWORD": SECRET}
    flags = secured.flags("SASL", f"{CA} --sasl-username limited --sasl-mechanism PLAIN")
    assert "`moodvane topics` prints" in site.refused(*flags, env=env)
    needs = json_lines(moodvane("topics", *site.flags, *flags).stdout)
    topics = [
        NewTopic(need["name"], need["partitions"], config=need["configs"]) for need in needs if need["kind"] == "topic"
    ]
    acls = [
        AclBinding(
            need["resource"].replace("-", "_"), need["name"], need["pattern"], need["principal"], "*",
            operation.replace("Configs", "_Configs"), "allow",
        )
        for need in needs
        for operation in need.get("operations", ())
    ]  # fmt: skip
    for made in [*site.admin.create_topics(topics).values(), *site.admin.create_acls(acls).values()]:
        made.result()
    use_every_client(site, flags)
    assert moodvane("publish", "-", *site.flags, *flags, stdin='{"text": "Awful"}', env=env).returncode == 0
    with site.running(*flags, env=env) as run:
        assert len(json_lines(moodvane("tail", *site.flags, *flags, "--from-start", "--count", 2, env=env).stdout)) == 2
        eventually(lambda: site.first_offsets("scored") > 0)  # what was committed before this start is purged
        assert "WARNING" not in run.log
    # The ACLs that were printed before there was a topic for replays are enough for all else.
    only_replays = AclBindingFilter("topic", site.topic("replays"), "literal", None, None, "any", "any")
    site.admin.delete_acls([only_replays])[only_replays].result()
    eventually(lambda: moodvane("replay", "--dry-run", *site.flags, *flags, env=env).returncode)
    with site.running(*flags, env=env) as run:
        assert "dead letters cannot be replayed" in run.log
        assert json_lines(moodvane("status", *site.flags, *flags, env=env).stdout)[0]["workers"]
    assert len(moodvane("topics", "--script").stdout.splitlines()) == len(needs)


def test_a_worker_outlasts_re_authentication_and_a_password_file_that_is_rewritten(secured, prefix, tmp_path):
    site, password = Site(secured.kafka, prefix), tmp_path / "password"
    password.write_text(SECRET)
    flags = secured.flags("CLEAR", f"{ADMIN} --sasl-mechanism PLAIN --security-protocol SASL_PLAINTEXT")
    with site.running(*flags, "--sasl-password-file", password) as run:
        for number, content in enumerate(["", "", SECRET], 1):
            password.write_text(content)
            time.sleep(2.5)
            site.send([{"text": "I love it", "thread": "t"}])
            assert len(site.results(number)) == number
        assert run.metric("moodvane_lane_restarts_total") == run.metric("moodvane_restarts_total") == 0
        password.write_text(WRONG)
        eventually(lambda: "renewed credentials" in run.log and "refused the name admin" in run.log)
        password.write_text(SECRET)
        site.send([{"text": "I love it", "thread": "t"}])
        assert [result["context_size"] for result in site.results(4)] == [0, 1, 2, 3]
        assert WRONG not in run.log


def test_authorities_are_not_held_to_python_3_13s_strict_rules(monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda cafile: strict)
    context = security.tls_context(Settings())
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT and context.verify_mode == ssl.CERT_REQUIRED


def test_msk_gets_a_token_that_is_signed_for_its_region(monkeypatch):
    """Signing needs no network. No broker here can check the token."""
    made_up = {"AWS_ACCESS_KEY_ID": "MADEUP", "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (made_up | {"AWS_REGION": "", "AWS_DEFAULT_REGION": ""}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match="--aws-region"):
        secrets.token(Settings(sasl_mechanism="AWS_MSK_IAM"))
    options = security.librdkafka_options(Settings(sasl_mechanism="AWS_MSK_IAM", aws_region="eu-west-1"))
    signed = base64.urlsafe_b64decode(options["oauth_cb"]("")[0] + "==").decode()
    assert (options["security.protocol"], options["sasl.mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    assert "kafka.eu-west-1.amazonaws.com" in signed and "MADEUP" in signed and SECRET not in signed
