"""Every setting, declared once. Each is a flag, a `MOODVANE_*` variable, a line of `moodvane.toml` and an argument."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, inspect

from pipeline.errors import SettingsError

_LONGEST_NAME = 128  # of a keyword or an aspect
_SECRET = ("alert_webhook", "kafka", "schema_registry")  # settings whose values no message may repeat
_TOPIC = r"^[A-Za-z0-9._-]{1,200}\Z"


def _about(group: str, description: str, metavar: str | None = None, **limits: Any) -> Meta:
    return Meta(description=description, extra={"group": group, "metavar": metavar}, **limits)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A command takes the groups of settings that it uses. Passwords and tokens are never held here."""

    brokers: Annotated[str, _about("cluster", "Kafka's addresses.", "HOST:PORT,...")] = "127.0.0.1:9092"
    prefix: Annotated[
        str, _about("cluster", "What topics, groups and transactional ids start with.", "NAME", pattern=_TOPIC)
    ] = "moodvane"
    input_topic: Annotated[
        Annotated[str, Meta(pattern=_TOPIC)] | None,
        _about("cluster", "Read this existing topic in place of PREFIX.comments.", "TOPIC"),
    ] = None
    security_protocol: Annotated[
        Literal["", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
        _about("cluster", "Without it, SASL or any --tls- setting turns TLS on."),
    ] = ""
    tls_ca: Annotated[str | None, _about("cluster", "Trust these authorities, not the system's.", "FILE")] = None
    tls_cert: Annotated[str | None, _about("cluster", "Our certificate, for mutual TLS.", "FILE")] = None
    tls_key: Annotated[str | None, _about("cluster", "Its key, if that is in a file of its own.", "FILE")] = None
    tls_key_password_file: Annotated[
        str | None, _about("cluster", "The key's password; or set MOODVANE_TLS_KEY_PASSWORD.", "FILE")
    ] = None
    sasl_mechanism: Annotated[
        Literal["", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"],
        _about("cluster", "How to log in."),
    ] = ""
    sasl_username: Annotated[str | None, _about("cluster", "The user, or the OAuth client's id.", "NAME")] = None
    sasl_password_file: Annotated[
        str | None,
        _about("cluster", "The password or the OAuth client's secret; or set MOODVANE_SASL_PASSWORD.", "FILE"),
    ] = None
    sasl_token_file: Annotated[
        str | None, _about("cluster", "An OAuth token, read for each connection; or set MOODVANE_SASL_TOKEN.", "FILE")
    ] = None
    oauth_url: Annotated[str | None, _about("cluster", "Get tokens here, by client credentials.", "URL")] = None
    oauth_scope: Annotated[str | None, _about("cluster", "The scope to ask for.", "SCOPE")] = None
    aws_region: Annotated[str | None, _about("cluster", "Of the MSK cluster; or set AWS_REGION.", "REGION")] = None
    kafka: Annotated[
        tuple[str, ...], _about("cluster", "Another setting of librdkafka: client.rack=eu-west-1a.", "NAME=VALUE")
    ] = ()

    partitions: Annotated[int, _about("layout", "Partitions of new topics and of the table.", ge=1, le=1024)] = 4
    retention_days: Annotated[
        Annotated[float, Meta(ge=0.001, le=36500)] | None,
        _about("retention", "How long Kafka keeps comments, results, alerts and dead letters."),
    ] = None

    schema_registry: Annotated[
        str | None, _about("registry", "Read Avro, Protobuf and JSON Schema by this registry.", "URL")
    ] = None
    schema_registry_username: Annotated[str | None, _about("registry", "Its user, or API key.", "NAME")] = None
    schema_registry_password_file: Annotated[
        str | None, _about("registry", "Its password; or set MOODVANE_SCHEMA_REGISTRY_PASSWORD.", "FILE")
    ] = None
    schema_registry_token_file: Annotated[
        str | None, _about("registry", "A bearer token for it; or set MOODVANE_SCHEMA_REGISTRY_TOKEN.", "FILE")
    ] = None
    schema_registry_ca: Annotated[
        str | None, _about("registry", "Trust these authorities for it, not the usual ones.", "FILE")
    ] = None
    schema_registry_cert: Annotated[
        str | None, _about("registry", "Our certificate with its key, for mutual TLS with it.", "FILE")
    ] = None

    field: Annotated[
        tuple[str, ...],
        _about("fields", "Where a field is: text=body.message, text=a|b (the first there), text=a+b.", "NAME=PATH"),
    ] = ()
    where: Annotated[tuple[str, ...], _about("fields", "Keep only what matches: lang=en|de, author!=bot.", "TEST")] = ()
    source: Annotated[
        str | None,
        _about("files", "Which export a file is, such as slack, if that is not recognised; or none.", "NAME"),
    ] = None
    no_header: Annotated[bool, _about("files", "A table has no header: name its columns by number, as in text=3.")] = (
        False
    )
    records: Annotated[
        str | None,
        _about("files", "Where a JSON file keeps its rows: data.children[].data; or a sheet's name.", "PATH"),
    ] = None
    time_format: Annotated[
        str | None,
        _about("files", "How a file writes its times: day-first, month-first, or '%d/%m/%Y %H:%M'.", "FORMAT"),
    ] = None
    input_format: Annotated[
        Literal["", "csv", "json", "jsonl", "lines"],
        _about("files", "What a text file is, if its start and name mislead."),
    ] = ""
    encoding: Annotated[str | None, _about("files", "A text file's encoding, such as cp1250.", "NAME")] = None
    label_map: Annotated[
        tuple[str, ...],
        _about("labels", "What other labels mean: 0=negative,1=positive. `x=skip` leaves rows out.", "LABEL=MEANING"),
    ] = ()
    carry: Annotated[str, _about("scoring", "The fields that a result carries: all, none, or a,b.", "FIELDS")] = "all"
    redact: Annotated[
        bool, _about("scoring", "Mask e-mail addresses, phone and card numbers in all that is carried.")
    ] = False

    model: Annotated[
        str | None,
        _about("scoring", "general; fast, for backlogs; hf:NAME, from the Hugging Face hub; or a model file.", "MODEL"),
    ] = "general"
    rule: Annotated[Literal["adaptive", "paper", "none"], _about("scoring", "How context corrects a score.")] = (
        "adaptive"
    )
    context: Annotated[Literal["thread", "keyword"], _about("scoring", "What corrects a comment that has both.")] = (
        "thread"
    )
    keyword: Annotated[
        tuple[str, ...], _about("scoring", "A topic to follow, with its synonyms: battery=akku,batterie.", "NAME=WORDS")
    ] = ()
    z: Annotated[float, _about("scoring", "The paper's rule: the higher, the fewer scores it moves.", ge=0, le=1e9)] = (
        500
    )
    w1: Annotated[float, _about("scoring", "The paper's rule: weight of the prevailing mood.", ge=0, le=100)] = 0.5
    w2: Annotated[float, _about("scoring", "The paper's rule: weight of the trend.", ge=0, le=100)] = 0.5
    trend: Annotated[int, _about("scoring", "The paper's rule: comments that make the trend.", ge=1, le=64)] = 5
    keyword_hours: Annotated[int, _about("scoring", "The length of a keyword's window.", ge=1, le=168)] = 24
    thread_days: Annotated[
        float, _about("scoring", "How long a thread that is left alone is remembered.", gt=0, le=36500)
    ] = 90

    alert_threshold: Annotated[
        float, _about("scoring", "Evidence that an alert needs: higher is slower, with fewer false ones.", ge=2, le=1e6)
    ] = 8.5
    alert_cooldown: Annotated[
        int, _about("scoring", "How long after an outbreak another one counts as the same.", "MINUTES", ge=0, le=10**6)
    ] = 30
    alert_webhook: Annotated[
        tuple[str, ...], _about("worker", "Post alerts here; with a keyword, only that keyword's.", "[KEYWORD=]URL")
    ] = ()
    alert_format: Annotated[
        Literal["", "slack", "teams", "discord", "json"],
        _about("worker", "What webhooks are sent. Without it, the host decides, else slack."),
    ] = ""
    alert_max_lag: Annotated[
        float,
        _about("worker", "Post no alert about input that had waited in Kafka for longer.", "MINUTES", gt=0, le=10**8),
    ] = 60
    alert_max_age: Annotated[
        float, _about("worker", "Post no alert about a comment that was older than this.", "HOURS", gt=0, le=10**6)
    ] = 24

    aspect: Annotated[
        tuple[str, ...], _about("aspects", "An aspect with its synonyms: battery=battery life,charge.", "NAME=TERMS")
    ] = ()
    category: Annotated[str | None, _about("aspects", "The product category of rows without a `category`.", "NAME")] = (
        None
    )
    aspect_model: Annotated[str | None, _about("aspects", "An aspect model, in place of the bundled one.", "FILE")] = (
        None
    )

    start: Annotated[
        str | None,
        _about("worker", "Where the first run on a topic begins; without it, earliest.", "earliest|latest|TIME"),
    ] = None
    output_format: Annotated[
        Literal["json", "avro"], _about("worker", "Of results and alerts. Avro needs --schema-registry.")
    ] = "json"
    workers: Annotated[int, _about("worker", "Worker processes on this machine.", ge=1, le=256)] = 1
    aspects: Annotated[bool, _about("worker", "Also write PREFIX.aspects, from workers of their own.")] = False
    aspect_workers: Annotated[
        int, _about("worker", "How many of those, with --aspects. Their ports follow the others'.", ge=1, le=256)
    ] = 1
    host: Annotated[str, _about("worker", "The address that serves metrics and health.", "ADDRESS")] = "127.0.0.1"
    metrics_port: Annotated[int, _about("worker", "Worker i, from 0, answers on this port + i.", ge=1, le=65000)] = 9464

    def __repr__(self) -> str:
        return f"Settings(prefix={self.prefix!r}, ...)"  # a webhook's URL is a secret

    @classmethod
    def names_in(cls, *groups: str) -> list[str]:
        return [name for name, kind in cls.__annotations__.items() if kind.__metadata__[-1].extra["group"] in groups]

    def carrying_all(self) -> "Settings":
        """For code that must see whole records, whatever results carry."""
        return msgspec.structs.replace(self, carry="all", redact=False)

    def groups(self) -> dict[str, str]:
        """The consumer group of each job."""
        return {"sentiment": self.prefix, "aspects": f"{self.prefix}.aspects"}

    def topic(self, name: str) -> str:
        """The full name of one of the pipeline's topics."""
        return self.input_topic if name == "comments" and self.input_topic else f"{self.prefix}.{name}"


REPEATABLE = {field.name for field in msgspec.structs.fields(Settings) if field.default == ()}


def settings_from(values: Mapping[str, Any]) -> Settings:
    """Check and convert values, which may all be strings. Raises SettingsError, naming the setting."""
    values = {
        name: [value] if name in REPEATABLE and isinstance(value, str) else value for name, value in values.items()
    }
    try:
        return msgspec.convert(dict(values), Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, name = re.findall(r"(.*?)(?: - at `\$\.(\w+).*)?$", str(error))[0]
        if not name:
            raise SettingsError(problem.replace("Object contains unknown field", "there is no setting")) from None
        kind = next(field.type for field in msgspec.structs.fields(Settings) if field.name == name)
        shown = "that" if name in _SECRET else repr(values[name])
        raise SettingsError(
            f"--{name.replace('_', '-')} cannot be {shown}: use {_valid(inspect.type_info(kind))}"
        ) from None


def _valid(kind: inspect.Type) -> str:
    """A setting's valid values, in words."""
    match kind:
        case inspect.Metadata():
            return _valid(kind.type)
        case inspect.UnionType():
            return _valid(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
        case inspect.LiteralType():
            return " or ".join(", ".join(map(str, filter(None, kind.values))).rsplit(", ", 1))
        case inspect.IntType() | inspect.FloatType():
            lowest = f"from {kind.ge:,} to" if kind.gt is None else f"above {kind.gt:,} and up to"
            return f"a {'whole ' * isinstance(kind, inspect.IntType)}number {lowest} {kind.le:,.0f}"
        case inspect.StrType():
            return "only letters, digits, . _ and -" if kind.pattern else "a string"
    return "true or false" if isinstance(kind, inspect.BoolType) else "a string, or a list of strings"


def parse_synonyms(flag: str, definitions: Iterable[str]) -> dict[str, list[str]]:
    """The terms of each name, from definitions such as `battery=akku,batterie`. A name is its own first term.

    Raises SettingsError.
    """
    terms: dict[str, list[str]] = {}
    for definition in definitions:
        name, _, synonyms = (part.strip() for part in definition.partition("="))
        if not name.isprintable() or not 0 < len(name) <= _LONGEST_NAME:
            raise SettingsError(f"{flag} {definition!r:.60} needs a printable name of 1 to {_LONGEST_NAME} characters")
        terms.setdefault(name, [name]).extend(filter(str.strip, synonyms.split(",")))
    return terms
