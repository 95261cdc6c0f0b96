"""When to commit, and how much input a transaction may take."""

COMMIT_SECONDS = 0.08  # the commit interval: a comment waits for two commits, and each costs CPU
_BACKLOG_SECONDS = 0.3  # the commit interval while there is a backlog
_SMALLEST, _FIRST, _LARGEST = 16 << 10, 256 << 10, 5 << 20
_QUICK_SECONDS, _SLOW_SECONDS = 0.5, 2


class CommitPolicy:
    """Transactions grow while they commit quickly. Under a quota or on a slow link they shrink, so that none times out."""

    def __init__(self) -> None:
        self._limit, self._taken, self._last_commit = _FIRST, 0, float("-inf")
        self._was_full = False

    @property
    def room(self) -> int:
        """The bytes of input that the open transaction may still take."""
        return max(0, self._limit - self._taken)

    def take(self, size: int) -> None:
        self._taken += size

    def seconds_left(self, now: float, behind: bool = False) -> float:
        """The time until the next commit is due."""
        return max(0.0, self._last_commit + (_BACKLOG_SECONDS if behind else COMMIT_SECONDS) - now) if self.room else 0

    def begin_commit(self, now: float) -> None:
        """Input that is taken from now on counts toward the next transaction."""
        self._was_full, self._taken, self._last_commit = not self.room, 0, now

    def committed(self, now: float) -> None:
        if (seconds := now - self._last_commit) > _SLOW_SECONDS:
            self._limit = max(_SMALLEST, int(self._limit * _SLOW_SECONDS / seconds / 2))
        elif seconds < _QUICK_SECONDS and self._was_full:
            self._limit = min(_LARGEST, 2 * self._limit)

    def restart(self) -> None:
        """Reset the byte count, when nothing is waiting to be committed."""
        self._taken = 0

    def failed(self) -> None:
        self._limit, self._taken = max(_SMALLEST, self._limit // 4), 0
