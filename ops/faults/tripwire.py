"""`moodvane`, with workers that signal themselves at a named point when a file tells them to."""

import os
import sys
from pathlib import Path

VARIABLE = "TRIPWIRE_FOLDER"
POINTS = ("begun", "written", "offsets", "committed")  # of a commit
RESTORING = "restoring"  # after a partition's checkpoint has been read, and before its changelog is


def arm(folder: Path, worker: int, point: str, signal: int, target: int | None = None) -> Path:
    """Have a worker send a signal to itself, or to `target`. Returns a file that it removes as it does so."""
    file = folder / f"{worker}-{point}"
    (draft := file.with_suffix(".new")).write_text(f"{target or worker} {int(signal)}")
    return draft.replace(file)


def _reached(point: str) -> None:
    if (file := Path(os.environ[VARIABLE], f"{os.getpid()}-{point}")).exists():
        target, signal = map(int, file.read_text().split())
        file.unlink()
        os.kill(target, signal)


def _worker() -> None:
    from pipeline.streaming import worker
    from pipeline.streaming.commit_loop import CommitLoop
    from pipeline.streaming.context_stage import ContextStage

    def restore(*arguments: object, plain=ContextStage.restore) -> object:
        _reached(RESTORING)
        return plain(*arguments)

    CommitLoop.reached, ContextStage.restore = staticmethod(_reached), restore
    worker.main()


def _supervisor() -> None:
    from pipeline.cli.main import main
    from pipeline.streaming import supervisor

    supervisor.WORKER = (sys.executable, "-m", "ops.faults.tripwire")
    main()


if __name__ == "__main__":
    _supervisor() if sys.argv[1:] else _worker()
