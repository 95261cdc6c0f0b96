"""The short form of the fault run, and proof that its audit can fail."""

import pytest

from ops.faults.audit import Audit, Findings
from ops.faults.run import run


def test_nothing_is_lost_doubled_or_wrong_under_faults(tmp_path):
    faults = ["kill_the_only_one", "freeze_while_opening", "freeze", "refuse_writes", "cut_connections"]
    report = run(tmp_path, faults, seed=1)
    assert report.findings == Findings(lost=0, doubled=0, wrong=0)
    assert report.comments > 5000


def result(number, size, share=1.0):
    return {
        "id": str(number),
        "context": "thread:a",
        "context_size": size,
        "context_share": share if size else None,
        "raw_label": "negative",
    }


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([result(0, 0), result(1, 1), result(2, 2)], (0, 0, 0)),
        ([result(0, 0), result(2, 1)], (1, 0, 0)),
        ([result(0, 0), result(1, 1), result(1, 2), result(2, 3)], (0, 1, 0)),
        ([result(0, 0), result(1, 1), result(2, 1)], (0, 0, 1)),
        ([result(0, 0), result(1, 1), result(2, 3)], (0, 0, 1)),
        ([result(0, 0), result(1, 1), result(2, 2, share=0.5)], (0, 0, 1)),
    ],
    ids=["sound", "lost", "doubled", "size repeats", "size skips", "wrong share"],
)
def test_the_audit_can_fail(results, expected):
    audit = Audit()
    for each in results:
        audit.see(each)
    assert audit.findings(sent=3) == expected
