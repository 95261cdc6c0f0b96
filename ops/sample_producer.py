"""Prints made-up comments for ever: `python ops/sample_producer.py | moodvane publish -`.

Threads are mostly content. Now and then one sours, and a new thread takes its place.
"""

import itertools
import json
import random
import sys
import time
from collections.abc import Iterator

PER_SECOND = 10
THREADS = 8
SPELL = 900  # comments from one souring to the next
KEYWORDS = ("battery", "camera", "delivery")
SUBJECTS = (*KEYWORDS, "screen", "app", "case")
PRAISE = ("I love the {}", "The {} is excellent", "Great {}, very happy with it", "The {} works perfectly, thanks")
COMPLAINTS = ("The {} is terrible", "I hate the {}, it is awful", "Worst {} ever, useless", "Horrible {}, very poor")
OTHERS = ("The {} is a bit slow", "Not sure about the {} yet", "The {} is okay I guess", "Which {} is in the box?")
CONTENT, SOUR = (70, 8, 22), (3, 87, 10)


def comments(chance: random.Random) -> Iterator[dict[str, str]]:
    names = (f"sample-{chance.getrandbits(24):06x}" for _ in itertools.count())
    threads = list(itertools.islice(names, THREADS))
    while True:
        sour, grievance = chance.randrange(THREADS), chance.choice(KEYWORDS)
        for step in range(SPELL):
            thread = chance.randrange(THREADS)
            souring = thread == sour and step >= SPELL // 2
            (phrases,) = chance.choices((PRAISE, COMPLAINTS, OTHERS), SOUR if souring else CONTENT)
            text = chance.choice(phrases).format(grievance if souring else chance.choice(SUBJECTS))
            yield {"text": text, "thread": threads[thread], "source": "made up"}
        threads[sour] = next(names)


def main() -> None:
    print(f"Writing {PER_SECOND} made-up comments a second.", file=sys.stderr)
    for comment in comments(random.Random()):
        print(json.dumps(comment), flush=True)
        time.sleep(1 / PER_SECOND)


if __name__ == "__main__":
    main()
