import io
import json
import re

import pytest
from rich.cells import cell_len
from rich.console import Console, Group

from pipeline.demo.screens import LiveScreen
from pipeline.demo.summary import MAX_CONTEXTS, LiveSummary, ShownResult, decoded
from pipeline.demo.view import frame
from pipeline.messages import Alert, Example

HOSTILE = "\x1b[2J[red]x[/no]\x07\x9b\u202e\n:smile: " + "広い" * 200


def verdicts(*rows):
    results = [
        {
            "raw_label": raw,
            "raw_negative": 0.6,
            "label": label,
            "negative": 0.4,
            "context": context,
            "comment": {"text": text},
        }
        for context, raw, label, text in rows
    ]
    return decoded([json.dumps(result).encode() for result in results], ShownResult)


def alert(context, snippet):
    return Alert(1, context, None, 0.2, 0.8, 12, [Example("1", snippet)])


def drawn(summary, width, height):
    console = Console(file=io.StringIO(), width=width, force_terminal=True, color_system="standard")
    console.print(Group(*frame(summary, "Replaying.", width, height)))
    return re.sub(r"\x1b\[[\d;]*m", "", console.file.getvalue())


@pytest.mark.parametrize(("width", "height"), [(2, 1), (20, 5), (50, 15), (80, 18), (130, 40)])
def test_a_frame_fits_and_hostile_text_stays_text(width, height):
    summary = LiveSummary()
    summary.add_results(verdicts(*[(f"thread:{HOSTILE}{n % 20}", "negative", "positive", HOSTILE) for n in range(90)]))
    summary.add_alerts([alert(f"thread:{HOSTILE}", HOSTILE)])
    lines = drawn(summary, width, height).split("\n")[:-1]
    assert len(lines) <= height
    assert all(cell_len(line) <= width and line.isprintable() for line in lines)
    if width >= 50:
        assert sum(r"\x1b[2J[red]x[/no]" in line for line in lines) >= 4


@pytest.mark.parametrize(("width", "height"), [(50, 15), (80, 18), (130, 40)])
def test_a_frame_shows_rate_moods_alert_and_both_verdicts(width, height):
    now = [0.0]
    summary = LiveSummary(lambda: now[0])
    now[0] = 2.0
    summary.add_results(verdicts(("thread:launch", "negative", "positive", "Insane zoom")))
    summary.add_results(verdicts(*[("thread:update", "negative", "negative", "Awful")] * 19))
    summary.add_alerts([alert("thread:update", "It broke")])
    shown = drawn(summary, width, height)
    assert "10/s  20 comments  1 turned  1 alert" in shown
    assert re.search(r"update +-{19} +100% neg ALERT", shown)
    assert re.search(r"neg.* → pos.*Insane zoom", shown)
    assert all(
        words in shown for words in ["update is turning sour", "80% of 12 negative, was 20%", "It broke", "Awful"]
    )
    now[0] = 60.0
    assert drawn(summary, width, height).startswith("0/s")


def test_the_board_stays_small_and_lists_the_busiest_thread():
    summary = LiveSummary()
    for n in range(1000):
        summary.add_results(
            verdicts(*[(name, "neutral", "neutral", "") for name in (f"thread:{n}", "thread:busy", None)])
        )
    assert (summary.comments, len(summary.moods)) == (3000, MAX_CONTEXTS)
    assert summary.busiest(2) == ["thread:999", "thread:busy"]


def test_what_another_program_wrote_is_left_out():
    assert decoded([None, b"\xff", b"[]", b'{"label": 1}'], ShownResult) == []


def test_the_command_stays_one_line_and_an_interruption_gives_the_cursor_back(capsys):
    console = Console(file=io.StringIO(), width=30, height=24, force_terminal=True, _environ={"TERM": "xterm"})
    command = """echo '{"text": "Love the new zoom"}' | moodvane publish -"""
    with pytest.raises(KeyboardInterrupt), LiveScreen(console).open("Made up.", [command]):
        raise KeyboardInterrupt
    assert command in capsys.readouterr().err.splitlines()
    assert "0 comments" in console.file.getvalue()
    assert re.findall(r"\x1b\[\?25[lh]", console.file.getvalue())[-1] == "\x1b[?25h"
