"""Tells an alert about the present from one about old input, which pages nobody."""

from confluent_kafka import Message

from pipeline.intake.times import NO_TIME
from pipeline.kafka.records import INPUT_TIME_HEADER, Headers, headers_of, number_in
from pipeline.messages import Alert
from pipeline.settings import Settings


def input_time_header(time_ms: int) -> Headers:
    return [] if time_ms == NO_TIME else [(INPUT_TIME_HEADER, b"%d" % time_ms)]


def input_time_of(alert: Message) -> int:
    return number_in(headers_of(alert), INPUT_TIME_HEADER, NO_TIME)


class Freshness:
    """The limit on a comment's own time is the looser one, since a producer's clock or time zone may be wrong."""

    def __init__(self, settings: Settings) -> None:
        self._max_age_ms, self.max_lag_ms = settings.alert_max_age * 3_600_000, int(settings.alert_max_lag * 60_000)

    def is_stale(self, alert: Alert, input_ms: int, raised_ms: float) -> bool:
        backfilled = alert.time_ms is not None and raised_ms - alert.time_ms > self._max_age_ms
        return bool(backfilled or (input_ms != NO_TIME and raised_ms - input_ms > self.max_lag_ms))
