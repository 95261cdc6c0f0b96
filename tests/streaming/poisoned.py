"""`moodvane`, with a bug in each stage that one kind of comment sets off. The second changes state before it raises."""

import sys

from pipeline.cli.main import main
from pipeline.streaming import supervisor

if sys.argv[1:]:
    supervisor.WORKER = (sys.executable, __file__)
    main()
else:
    from pipeline.context.keywords import Keywords
    from pipeline.job.partition_state import PartitionState
    from pipeline.streaming import worker

    find, correct = Keywords.find, PartitionState.correct

    def find_badly(self, texts):
        assert "poison" not in texts.strings()
        return find(self, texts)

    def correct_badly(self, events, *more):
        outcome = correct(self, events, *more)
        assert 666_000 not in events["time_ms"]
        return outcome

    Keywords.find, PartitionState.correct = find_badly, correct_badly
    worker.main()
