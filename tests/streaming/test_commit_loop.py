"""The commit loop, on stand-ins for its clients and its clock."""

from collections import defaultdict
from concurrent.futures import Future

import pytest
from confluent_kafka import Message

from pipeline.columnar.spans import Spans
from pipeline.errors import Fatal, Fenced, TryAgain
from pipeline.intake.rejects import Reject
from pipeline.kafka.checkpoints import Checkpoint, from_metadata
from pipeline.kafka.records import TopicPartition
from pipeline.kafka.transactions import Rebalanced
from pipeline.streaming.commit_loop import Clients, CommitLoop
from pipeline.streaming.commit_policy import CommitPolicy
from pipeline.streaming.fetcher import EndOfPartition, FetchedRecords, FetchError, Gap
from pipeline.streaming.poison_records import PoisonFilter
from pipeline.streaming.samples import TOPICS
from pipeline.streaming.stage import Stage, StateCorrupted
from pipeline.streaming.task_manager import Recovered, TaskManager

A, B = TopicPartition("comments", 0), TopicPartition("comments", 1)


class Numbering(Stage):
    """Writes each value with the number of values that its partition had before."""

    name, sources = "numbering", ("comments",)

    def __init__(self):
        self.counts = {}

    def open(self, partition, state):
        self.counts[partition] = state

    def process(self, chunk):
        for value in chunk.records.values.strings():
            self.counts[chunk.tp.partition] += 1
            if value == "poison" and not chunk.one_by_one:
                raise StateCorrupted
            chunk.outbox.add("sentiment", 0, Spans.nulls(1), Spans.of([f"{value}{self.counts[chunk.tp.partition]}"]))
        chunk.checkpoint.rows = self.counts[chunk.tp.partition]


class World:
    """Kafka, the group and the agent. `failures` has what each step of a transaction is to raise next."""

    def __init__(self):
        self.now, self.id, self.topic, self.has_more = 0.0, "member", "first", False
        self.log, self.fetching, self.events = defaultdict(list), {}, []
        self.output, self.offsets, self.recoveries, self.transactions = [], {}, [], 0
        self.failures, self.held, self.reusable, self.producers = defaultdict(list), None, True, 0
        self.stage, self.topics = Numbering(), TOPICS | {"comments": TOPICS["comments"]._replace(id="first")}
        self.manager = TaskManager([self.stage], self.topics, self, self.recover, lambda: self.now)
        clients = Clients(self, self, self.new_producer, lambda _: lambda: self.topic, self.submit)
        self.loop = CommitLoop(clients, self.manager, self.topics, lambda: self.now)
        self.listener.assigned([A, B])
        self.run()

    def run(self, turns=4, seconds=1):
        for _ in range(turns):
            self.now += seconds
            self.loop.run_once()
        return self.output

    def recover(self, stage, tps, wanted):
        self.recoveries += tps
        found = {tp: self.offsets.get(tp, Checkpoint(self.topic, 0)) for tp in tps}
        found = {
            p: own if own.topic_id == self.topic else Checkpoint(self.topic, 0, own.rows) for p, own in found.items()
        }
        self.topics["comments"] = self.topics["comments"]._replace(id=self.topic)
        (future := Future()).set_result({tp: Recovered(own, own.rows, True) for tp, own in found.items()})
        return future

    def submit(self, stage, chunks):
        for chunk in chunks:
            if self.held is not None and chunk.tp == A:
                self.held.append(chunk)
                continue
            try:
                chunk.done.set_result(stage.process(chunk))
            except Exception as error:
                chunk.done.set_exception(error)

    # The group's member.
    def join(self, topics, listener):
        self.listener = listener

    def poll(self):
        pass

    def split_by_member(self, offsets):
        self.step("metadata")
        return [({tp: offset}, None) for tp, offset in offsets.items()]

    def leave(self):
        self.id = ""

    # The fetcher.
    def start(self, tp, offset, leader_epoch):
        self.fetching[tp] = offset

    def stop(self, tp):
        self.fetching.pop(tp, None)

    def fetch(self, seconds, max_bytes, idle_seconds):
        for tp, offset in self.fetching.items():
            if values := self.log[tp][offset:]:
                self.fetching[tp] += len(values)
                messages = [Message(*tp, at, None, value.encode()) for at, value in enumerate(values, offset)]
                yield tp, FetchedRecords(messages, sum(map(len, values)))
        while self.events:
            tp, event = self.events.pop()
            if not isinstance(event, EndOfPartition):
                self.stop(tp)
            yield tp, event

    # The producer.
    def new_producer(self, member_id):
        self.producers += 1
        return self

    def step(self, name):
        if self.failures[name]:
            raise self.failures[name].pop()

    def begin(self):
        self.written, self.pending = [], {}

    def write(self, writes):
        self.written += [value for write in writes if write.topic != "checkpoints" for value in write.values.strings()]

    def send_offsets(self, offsets, metadata):
        self.step("offsets")
        self.pending |= {tp: from_metadata(text, self.topics) for tp, (_, text) in offsets.items()}

    def commit(self):
        self.step("before commit")
        self.output += self.written
        self.offsets |= self.pending
        self.transactions += 1
        self.step("after commit")

    def is_reusable(self):
        reusable, self.reusable = self.reusable, True
        return reusable


@pytest.fixture
def world():
    return World()


def test_all_partitions_share_one_transaction_and_an_idle_loop_makes_none(world):
    world.log[A], world.log[B] = ["a", "b"], ["c"]
    assert sorted(world.run(20)) == ["a1", "b2", "c1"]
    assert world.transactions == 1 and [world.offsets[tp].offset for tp in (A, B)] == [2, 1]


def test_commits_are_paced(world):
    for value in "abcdefghij":
        world.log[A].append(value)
        world.run(1, seconds=0.025)
    assert 3 <= world.transactions <= 5 and len(world.run()) == 10


def test_a_commit_refused_for_an_old_generation_is_written_again_without_a_restore(world):
    world.failures["offsets"], world.log[A] = [Rebalanced()], ["a", "b"]
    assert world.run() == ["a1", "b2"] and world.recoveries == [A, B]


def test_work_on_a_revoked_partition_is_committed_or_else_left_to_its_next_owner(world):
    world.log[A], world.log[B] = ["a"], ["b"]
    world.failures["offsets"] = [Rebalanced(), Rebalanced()]
    world.run(1)
    world.listener.revoked([B])
    assert world.run() == ["a1"] and B not in world.offsets and list(world.fetching) == [A]
    world.log[A] += ["c", "d"]
    world.run(1)
    world.log[A].append("e")
    world.run(1, seconds=0.001)
    world.loop.close()
    assert world.output == ["a1", "c2", "d3", "e4"] and not world.id


@pytest.mark.parametrize("step", ["metadata", "offsets", "before commit", "after commit"])
@pytest.mark.parametrize("error", [TryAgain, Fenced])
def test_a_failure_at_any_step_doubles_and_loses_nothing(world, step, error):
    world.failures[step], world.log[A] = [error("trouble")], ["a", "b"]
    world.run()
    world.log[A].append("c")
    assert world.run() == ["a1", "b2", "c3"] and world.producers == 2


def test_lost_partitions_commit_nothing_more(world):
    world.failures["offsets"], world.log[A] = [Rebalanced()], ["a"]
    world.run(1)
    world.id = ""
    world.listener.lost([A, B])
    assert world.run() == [] and world.manager.not_ready() == "joining the group"


def test_a_producer_whose_commit_may_come_twice_is_replaced_at_once(world):
    world.reusable, world.log[A] = False, ["a"]
    assert world.run() == ["a1"] and world.producers == 2


def test_records_fetched_from_a_remade_topic_are_never_committed_under_the_old_id(world):
    world.log[A] = ["a"]
    world.run()
    world.topic, world.log[A] = "second", ["x", "y", "z"]
    assert world.run() == ["a1", "x2", "y3", "z4"]


def test_corrupted_state_is_restored_for_that_partition_alone(world):
    world.log[A], world.log[B] = ["a", "poison", "b"], ["c"]
    assert world.run() == ["c1", "a1", "poison2", "b3"] and world.recoveries == [A, B, A]


def test_a_slow_agent_holds_up_no_commit_and_its_buffer_is_bounded(world):
    world.stage.chunk_size, world.held = 2, []
    world.log[A], world.log[B] = ["a" * 1000] * 1000, ["b"]
    assert world.run() == ["b1"] and len(world.held) == 2 and A not in world.fetching


def test_a_gap_is_reported_after_the_records_before_it(world):
    world.log[A], world.events = ["a"], [(A, Gap(5, Reject("InputLost", "gone")))]
    assert world.run() == ["a1", None] and world.offsets[A].offset == world.fetching[A] == 5


def test_transaction_markers_are_no_lag(world):
    world.events = [(A, EndOfPartition(1))]
    world.run()
    assert world.offsets[A].offset == 1 and world.manager.lag(world.stage) == 0


def test_a_partition_whose_fetches_fail_shows_lag_and_then_ill_health(world):
    for _ in range(35):
        world.events = [(A, FetchError(TryAgain("refused")))]
        world.run(2)
        for task in world.manager.tasks.values():
            task.saw_end(7 if task.tp == A else 0, world.now)
    assert world.manager.lag(world.stage) == 7 and "partition 0 of comments is behind" in world.manager.not_healthy()
    world.log[A] = list("abcdefg")
    assert len(world.run()) == 7 and world.manager.not_healthy() is None


def test_transactions_shrink_when_commits_are_slow_and_grow_again():
    policy, sizes = CommitPolicy(), []
    for seconds in (0.1, 0.1, 16, 1, 0.1):
        policy.take(policy.room)
        policy.begin_commit(0)
        policy.committed(seconds)
        sizes.append(policy.room >> 10)
    assert sizes == [512, 1024, 64, 64, 128]


def test_one_failure_stops_a_stage_whose_canary_fails_too():
    def broken(*_):
        raise ZeroDivisionError

    with pytest.raises(Fatal, match="fails on every comment"):
        PoisonFilter("test", broken).run(range(1), broken, lambda *_: pytest.fail("a good comment was blamed"))


@pytest.mark.parametrize("failure", [None, TryAgain("trouble"), Rebalanced()])
def test_work_that_is_done_during_a_commit_goes_into_the_next_one(world, failure):
    fetch, world.has_more = world.fetch, True
    world.failures["offsets"] = [failure] if failure else []

    def fetch_and_receive_one_more(*arguments):
        yield from fetch(*arguments)
        world.log[A] += ["a"] * (len(world.log[A]) < 9)

    world.fetch = fetch_and_receive_one_more
    assert world.run(20) == [f"a{number}" for number in range(1, 10)] and world.transactions < 9
