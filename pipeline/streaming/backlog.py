"""Detects a worker that will not soon catch up with its input, and suggests a remedy."""

from collections import deque

WINDOW_SECONDS, REPEAT_SECONDS = 30, 600
_TOO_LONG_SECONDS = 600  # a backlog that takes longer than this to clear gets a warning


class BacklogWatch:
    def __init__(self, model: str, slow: bool) -> None:
        self._remedy = "add workers (--workers), up to one for each partition of the input and each core"
        if slow:
            self._remedy += f", or give up some of {model}'s accuracy for hundreds of times its speed: --model fast"
        self._samples: deque[tuple[float, int, int]] = deque()
        self._quiet_until = 0.0

    def advice(self, now: float, lag: int, done: int) -> str | None:
        """Call every few seconds with the lag and the count of records handled so far. Returns a warning to log, or None.

        A worker that has handled nothing since the last call is stalled rather than slow, so measuring starts again.
        """
        if not lag or (self._samples and done == self._samples[-1][2]):
            self._samples.clear()
            return None
        self._samples.append((now, lag, done))
        then, old_lag, old_done = self._samples[0]
        if now < then + WINDOW_SECONDS:
            return None
        self._samples.popleft()
        rate, gain = (done - old_done) / (now - then), (old_lag - lag) / (now - then)
        # A lag of under five seconds' work is normal for a worker that keeps up.
        if now < self._quiet_until or lag < 5 * rate or lag < gain * _TOO_LONG_SECONDS:
            return None
        self._quiet_until = now + REPEAT_SECONDS
        outlook = f"will take about {lag / gain / 60:,.0f} minutes" if gain > 0 else "more keep coming than that"
        return f"is {lag:,} comments behind, scores {rate:,.0f} a second, and {outlook}: {self._remedy}"
