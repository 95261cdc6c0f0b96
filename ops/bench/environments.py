"""Each peer in an environment of its own, kept in the user's cache folder."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from ops import corpora
from ops.bench.rig import Launch

PEERS = Path(__file__).with_name("peers")
_CACHE = platformdirs.user_cache_path("moodvane") / "bench"
_SKLEARN = ["scikit-learn==1.9.1", "numpy==2.4.6"]
REQUIREMENTS = {
    "bytewax": ["bytewax==0.21.1", "confluent-kafka==2.16.2", "msgspec==0.23.0", *_SKLEARN],
    "quix": ["quixstreams==3.28.1", *_SKLEARN],
    "faust": ["faust-streaming==0.15.3", "aiokafka==0.14.0", "uvloop==0.24.0", "orjson", *_SKLEARN],
}


def _launch(command: Sequence[str], corpus: str, scratch: Path) -> Launch:
    def launch(brokers: str, prefix: str, _: int) -> tuple[Sequence[str], Mapping[str, str]]:
        topics = {"SERVERS": brokers, "INPUT": f"{prefix}.comments", "OUTPUT": f"{prefix}.sentiment"}
        train = corpora.FOLDER.absolute() / corpus / "train.jsonl.gz"
        return command, topics | {"TRAIN": str(train), "STATE": str(scratch / prefix)}

    return launch


def python_peer(name: str, corpus: str, scratch: Path) -> Launch:
    folder = _CACHE / f"{name}-{hashlib.sha256(' '.join(REQUIREMENTS[name]).encode()).hexdigest()[:8]}"
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
        install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
        subprocess.run([*install, *REQUIREMENTS[name]], check=True)
        (folder / "installed").touch()
    arguments = ["--loop", "uvloop", "worker", "--without-web", "--loglevel", "error"] if name == "faust" else []
    return _launch([str(python), str(PEERS / f"{name}_peer.py"), *arguments], corpus, scratch)


def kafka_streams(scratch: Path) -> Launch | None:
    """None without Java and Maven."""
    if not (shutil.which("java") and shutil.which("mvn")):
        return None
    folder = shutil.copytree(PEERS / "kafka-streams", _CACHE / "kafka-streams", dirs_exist_ok=True)
    subprocess.run(["mvn", "--quiet", "--batch-mode", "compile"], cwd=folder, check=True)
    class_path = f"{folder}/target/classes:{folder}/target/dependency/*"
    return _launch(
        ["java", "-Xms2g", "-Xmx2g", "-Xmn1g", "-XX:+UseSerialGC", "-cp", class_path, "Peer"], "tweets", scratch
    )
