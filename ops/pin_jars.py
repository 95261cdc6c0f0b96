"""Rewrite pipeline/broker/jars.txt for the KAFKA_VERSION in pipeline/broker/jars.py.

Run `pip install jgo`, then `python ops/pin_jars.py`.
"""

import hashlib
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import jgo

from pipeline.kafka.local.jars import KAFKA_VERSION, MAVEN_CENTRAL, PINS, Jar


def resolve() -> list[str]:
    """The coordinates of the broker, all that it needs at run time, and a binding that sends its log to a file."""
    artifacts = jgo.resolve(f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}")
    versions = {f"{artifact.groupId}:{artifact.artifactId}": artifact.version for artifact in artifacts}
    versions["org.slf4j:slf4j-jdk14"] = versions["org.slf4j:slf4j-api"]
    return sorted(f"{name}:{version}" for name, version in versions.items())


def pin(coordinates: str) -> Jar:
    """Hash a fresh download that matches the checksum published beside it."""
    url = Jar(coordinates, "").url(MAVEN_CENTRAL)
    content = read(url)
    if hashlib.sha1(content).hexdigest() != read(f"{url}.sha1").split()[0].decode():
        raise SystemExit(f"{url} does not match its published checksum")
    return Jar(coordinates, hashlib.sha256(content).hexdigest())


def read(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=60) as response:
        return bytes(response.read())


def main() -> None:
    with ThreadPoolExecutor(8) as pool:
        lines = [f"{jar.coordinates} {jar.sha256}\n" for jar in pool.map(pin, resolve())]
    PINS.write_text("# Maven coordinates and SHA-256. Written by ops/pin_jars.py.\n" + "".join(lines))
    print(f"Pinned {len(lines)} jars in {PINS}")


if __name__ == "__main__":
    main()
