"""The example that loads results into a real PostgreSQL."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

from ops import load_postgresql
from pipeline.kafka.local.broker import free_port
from tests.ops.tools import need
from tests.support import eventually, made_up, moodvane, write_lines


@pytest.fixture
def database(monkeypatch):
    programs, user = Path(need("initdb")).resolve().parent, "nobody" if os.geteuid() == 0 else None  # it refuses root
    for name, value in {"HOST": "127.0.0.1", "PORT": free_port(), "USER": "test", "DATABASE": "postgres"}.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "-N"], check=True, **options
        )
        with subprocess.Popen(
            [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""], **options
        ) as server:
            try:
                eventually(lambda: subprocess.run([programs / "pg_isready", "-q"]).returncode == 0)
                with psycopg.connect(autocommit=True) as connection:
                    yield connection
            finally:
                server.send_signal(2)


def test_each_result_is_loaded_once_though_loaders_die_and_overlap(site, database, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", made_up(3000))
    with file.open("a") as more:
        more.write('{"id": "c1", "text": "NUL \\u0000 and \\\\u0000", "half": "\\udc00", "x": 1e999999}\n')
    results = moodvane("score", file, "--keyword", "zoom").stdout.encode().splitlines()
    command = [
        sys.executable,
        load_postgresql.__file__,
        "--brokers",
        site.kafka.address,
        "--topic",
        site.create("sentiment", 2),
    ]

    def one(query):
        return database.execute(query).fetchone()[0]

    site.send(results[:1000], "sentiment")
    aborted = site.producer(**{"transactional.id": site.prefix})
    aborted.init_transactions(), aborted.begin_transaction(), aborted.produce(site.topic("sentiment"), results[0])
    aborted.flush(), aborted.abort_transaction()
    assert subprocess.run([*command, "--exit"]).returncode == 0
    site.send(results[1000:], "sentiment", 1)
    with database.transaction():  # the loader is killed once it has inserted rows, and before it stores their offset
        database.execute("LOCK moodvane_offsets IN EXCLUSIVE MODE")
        with subprocess.Popen(command) as loader:
            eventually(lambda: one("SELECT count(*) FROM pg_locks WHERE NOT granted"))
            loader.kill()
    assert [loader.wait() for loader in [subprocess.Popen([*command, "--exit"]) for _ in range(2)]] == [0, 0]
    assert one("SELECT count(*) FROM moodvane_results") == len(results) == 3001
    assert one("SELECT count(*) FROM moodvane_results WHERE 'zoom' = ANY(keywords)") == sum(
        b'["zoom"]' in r for r in results
    )
    assert one("SELECT comment->>'text' FROM moodvane_results WHERE comment ? 'x'") == "NUL \ufffd and \\u0000"
