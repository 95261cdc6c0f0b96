"""Apache Kafka's jars: pinned by SHA-256 in `jars.txt`, fetched once from Maven Central, kept in the user's cache."""

import hashlib
import http.client
import os
import ssl
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

import platformdirs

from pipeline.errors import MoodvaneError
from pipeline.system.atomic_file import atomic_file

KAFKA_VERSION = "4.4.0"
MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"
MIRROR_VARIABLE = "MOODVANE_MAVEN_URL"
PINS = Path(__file__).with_name("jars.txt")

_CONNECTIONS = 8
_PAUSES_SECONDS = (0, 0.2, 1)  # before each attempt
_SILENCE_SECONDS = 30
_LARGEST_JAR = 64 << 20


class Jar(NamedTuple):
    coordinates: str  # group:artifact:version
    sha256: str

    @property
    def name(self) -> str:
        _, artifact, version = self.coordinates.split(":")
        return f"{artifact}-{version}.jar"

    def url(self, repository: str) -> str:
        group, artifact, version = self.coordinates.split(":")
        return "/".join([repository.rstrip("/"), *group.split("."), artifact, version, self.name])


def pinned() -> list[Jar]:
    """The broker's class path, in order."""
    return [Jar(*line.split()) for line in PINS.read_text().splitlines() if not line.startswith("#")]


def cache_folder() -> Path:
    return platformdirs.user_cache_path("moodvane") / "jars"


def fetch(jars: Sequence[Jar], folder: Path, progress: Callable[[str], None]) -> list[Path]:
    """The paths of `jars` in `folder`, each checked. Only missing or damaged ones are downloaded.

    Several processes may call this at once. Raises MoodvaneError if a jar cannot be had as it was pinned.
    """
    if missing := [jar for jar in jars if not _is_whole(jar, folder)]:
        repository = _repository()
        progress(f"Downloading Apache Kafka {KAFKA_VERSION} ({len(missing)} of {len(jars)} jars) to {folder}, once.")
        folder.mkdir(parents=True, exist_ok=True)
        tls, abandoned = _tls_context(), threading.Event()
        pool = ThreadPoolExecutor(_CONNECTIONS)
        try:
            downloads = {pool.submit(_download, jar, repository, tls, abandoned): jar for jar in missing}
            for download in as_completed(downloads):
                with atomic_file(folder / downloads[download].name) as file:
                    file.write(download.result())
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)
    return [folder / jar.name for jar in jars]


def _is_whole(jar: Jar, folder: Path) -> bool:
    try:
        return hashlib.sha256((folder / jar.name).read_bytes()).hexdigest() == jar.sha256
    except FileNotFoundError:
        return False


def _repository() -> str:
    repository = os.environ.get(MIRROR_VARIABLE) or MAVEN_CENTRAL
    if not repository.startswith(("https://", "http://")) or "@" in repository:
        raise MoodvaneError(f"{MIRROR_VARIABLE} must be an http:// or https:// address with no user name or password")
    return repository


def _tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities and certifi's, since Python on macOS may know none of its own."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _download(jar: Jar, repository: str, tls: ssl.SSLContext, abandoned: threading.Event) -> bytearray:
    url = jar.url(repository)
    cause: object = "interrupted"
    for pause in _PAUSES_SECONDS:
        if abandoned.wait(pause):
            break
        content = bytearray()
        try:
            with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS, context=tls) as response:
                while len(content) < _LARGEST_JAR and not abandoned.is_set() and (piece := response.read1(1 << 16)):
                    content += piece
        except urllib.error.HTTPError as error:
            cause = f"HTTP {error.code}"
            error.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
        else:
            if hashlib.sha256(content).hexdigest() == jar.sha256:
                return content
            cause = "its SHA-256 is not the pinned one"
    raise MoodvaneError(f"cannot download {url}: {cause}; check the network, or set {MIRROR_VARIABLE} to a mirror")
