"""An evaluation as one HTML page."""

from pipeline.reports.charts import Axis, Points, bar_chart, line_chart
from pipeline.reports.evaluation import Evaluation
from pipeline.reports.evaluation_text import headline_tables, summary, two_class_note, two_class_tables
from pipeline.reports.page import render
from pipeline.system.text import one_line


def evaluation_page(result: Evaluation, source: str) -> str:
    rules = result.rules.items()
    cells = result.headline.confusion
    calls = {f"called {call}": [row[call] for row in cells.values()] for call in next(iter(cells.values()))}
    curves: dict[str, Points] = {name: each.calibration for name, each in rules}
    gains = {name: [100 * band.gain for band in each.gain_by_length] for name, each in rules}
    lengths = [f"{b.shortest}–{b.longest} ({b.comments:,})" for b in result.rules["raw"].gain_by_length]
    score = Axis.over("negative score", 0, 1)
    charts = [
        line_chart("Calibration", score, Axis.over("share negative", 0, 1), curves | {"ideal": [(0, 0), (1, 1)]}),
        bar_chart(
            "Gain by thread length", "thread length (comments measured)", "points of accuracy over raw", lengths, gains
        ),
    ]
    if course := result.course:
        series = course.scores | {"share called negative so far": course.share}
        lines: dict[str, Points] = {name: list(enumerate(values, 1)) for name, values in series.items()}
        dots: dict[str, Points] = {"label (1 is negative)": list(enumerate(course.truth, 1))}
        along = Axis.over("comment", 0, max(5, len(course.truth)))
        charts.append(line_chart(f"The course of {course.context}", along, score, lines, dots))
    confusion = bar_chart("Confusion of the delivered label", "labelled", "comments", list(cells), calls)
    parts = [
        (summary(result), headline_tables(result), [confusion]),
        (two_class_note(result), two_class_tables(result), charts),
    ]
    return render("evaluation.html", title=f"Evaluation of {source}", parts=parts, plain=one_line)
