"""What the supervisor and a worker tell each other.

The worker reads its configuration from the first line of standard input, and stops when that closes. It writes a line to
standard output once it has started, and its exit status says whether starting it again can help.
"""

import msgspec

from pipeline.settings import Settings

REFUSED, DENIED, UNAVAILABLE = 78, 77, 69  # as in sysexits.h


class WorkerConfig(msgspec.Struct):
    settings: Settings
    index: int  # among all workers of this run; the aspect workers come last
    restarts: int
    timeout: float  # seconds to wait for a broker
    quiet: bool

    @property
    def job(self) -> str:
        return "sentiment" if self.index < self.settings.workers else "aspects"

    @property
    def member_name(self) -> str:
        return f"{'aspects-' * (self.job == 'aspects')}{self.index}"

    @property
    def name(self) -> str:
        return f"{'aspect ' * (self.job == 'aspects')}worker {self.index}"
