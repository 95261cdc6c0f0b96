from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.intake.times import parse_time
from tests.support import seeded

NOON = 1_798_891_200_000


@pytest.mark.parametrize(
    "text",
    [
        *["2027-01-02T12:00:00Z", "2027-01-02t12:00:00.000000001z", "2027-01-02 12:00:00", " 2027-01-02T12:00Z "],
        *["2027-01-02T13:30:00+01:30", "2027-01-02T07:00:00-0500", "2027-01-02T14:00:00+02"],
        *["1798891200", "1798891200.0", "1798891200000", "1798891200000000", "1798891200000000000"],
    ],
)
def test_every_form_gives_the_same_time(text):
    assert parse_time(text) == NOON


@pytest.mark.parametrize(
    "text",
    [
        *["yesterday", "3/4/2026", "2027-02-29", "2027-13-01", "2027-01-02T24:00:00Z", "2027-01-02T12", "-", "1.2.3"],
        *["2027-01-02T12:00:00+25:00", "2027-01-02T12:00:00 PST", "2027-01-02T12:00:00.Z", "1" * 20, "NaN", "2027-1-2"],
    ],
)
def test_anything_else_is_unreadable(text):
    assert parse_time(text) is None


@seeded
@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-1439, 1439))
def test_it_agrees_with_the_standard_library(naive, minutes):
    moment = naive.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert parse_time(moment.isoformat()) == (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)
