"""What the supervisor and a worker tell each other.

The worker reads its configuration from the first line of standard input, and stops when that closes. It writes a line to
standard output once it has started, and its exit status says whether starting it again can help.
"""

import socket

import msgspec

from pipeline.kafka.overrides import overrides
from pipeline.settings import Settings

REFUSED, DENIED, UNAVAILABLE = 78, 77, 69  # as in sysexits.h
COMPILED = 75  # it has filled the cache of kernels, and asks to be started again at once


class WorkerConfig(msgspec.Struct):
    settings: Settings
    index: int  # among all workers of this run; the aspect workers come last
    restarts: int
    timeout: float  # seconds to wait for a broker
    quiet: bool
    has_compiled: bool = False  # whether the last start ended with COMPILED

    @property
    def job(self) -> str:
        return "sentiment" if self.index < self.settings.workers else "aspects"

    @property
    def member_name(self) -> str:
        return f"{'aspects-' * (self.job == 'aspects')}{self.index}"

    @property
    def port(self) -> int:
        return self.settings.metrics_port + self.index

    @property
    def client_name(self) -> str:
        """What `status` calls the worker. The port tells two runs on one machine apart."""
        start = overrides(self.settings.kafka).get("client.id", "moodvane")
        return f"{start}-{socket.gethostname()}-{self.member_name}-{self.port}"

    @property
    def is_first(self) -> bool:
        """Whether this is the run's first start of a worker for its job."""
        return self.index in (0, self.settings.workers) and not self.restarts

    @property
    def name(self) -> str:
        return f"{'aspect ' * (self.job == 'aspects')}worker {self.index}"
