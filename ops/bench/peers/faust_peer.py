"""Stock Faust: at least once, with `take` for batches, a topic between the stages, and a table."""

import asyncio
import os
from collections.abc import AsyncIterable

import faust
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from common import BATCH, INPUT, OUTPUT, SERVERS, calm_the_collector, classifier, corrected

score = classifier()
app = faust.App(
    f"{OUTPUT}-faust",
    broker=f"kafka://{SERVERS}",
    topic_partitions=4,
    datadir=os.environ["STATE"],
    producer_linger=0.05,
    producer_max_batch_size=900_000,
    broker_max_poll_records=BATCH,
)
scored, results = app.topic(f"{OUTPUT}-scored", internal=True), app.topic(OUTPUT)
tallies = app.Table("threads", default=lambda: (0, 0.0))


@app.agent(app.topic(INPUT))
async def classify(stream: faust.Stream) -> None:
    async for comments in stream.take(BATCH, within=0.1):
        for comment, raw in zip(comments, score([comment["text"] for comment in comments]), strict=True):
            await scored.send(key=comment["thread"], value=comment | {"raw": raw})


@app.agent(scored)
async def correct(comments: AsyncIterable[dict]) -> None:
    async for comment in comments:
        count, total = tallies[comment["thread"]]
        tallies[comment["thread"]] = count + 1, total + comment["raw"]
        value = comment | {"corrected": corrected(comment["raw"], count, total), "n": count}
        await results.send(key=comment["thread"], value=value)


async def make_topics() -> None:
    """Left to make them itself, Faust may ask for them before the broker has them, and then waits for ever."""
    admin = AIOKafkaAdminClient(bootstrap_servers=SERVERS)
    await admin.start()
    changelog = NewTopic(f"{OUTPUT}-faust-threads-changelog", 4, 1, topic_configs={"cleanup.policy": "compact"})
    await admin.create_topics([NewTopic(f"{OUTPUT}-scored", 4, 1), changelog])
    await asyncio.sleep(1)
    await admin.close()


if __name__ == "__main__":
    asyncio.new_event_loop().run_until_complete(make_topics())
    calm_the_collector()
    app.main()
