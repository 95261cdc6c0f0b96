"""`moodvane`, with workers that signal themselves at a named point of a commit when a file tells them to."""

import os
import sys
from pathlib import Path

VARIABLE = "TRIPWIRE_FOLDER"
POINTS = ("begun", "written", "offsets", "committed")


def wire(folder: Path, pid: int, point: str) -> Path:
    """The file, holding a signal's number, that the worker removes as it trips."""
    return folder / f"{pid}-{point}"


def _worker() -> None:
    from pipeline.streaming import worker
    from pipeline.streaming.commit_loop import CommitLoop

    def reached(_: CommitLoop, point: str) -> None:
        if (file := wire(Path(os.environ[VARIABLE]), os.getpid(), point)).exists():
            number = int(file.read_text())
            file.unlink()
            os.kill(os.getpid(), number)

    CommitLoop.reached = reached
    worker.main()


def _supervisor() -> None:
    from pipeline.cli.main import main
    from pipeline.streaming import supervisor

    supervisor.WORKER = (sys.executable, "-m", "ops.faults.tripwire")
    main()


if __name__ == "__main__":
    _supervisor() if sys.argv[1:] else _worker()
