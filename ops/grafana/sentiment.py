"""The Sentiment dashboard: what people say, and what is souring."""

from ops.grafana.panels import Panel, Rows, bars, lines, number, rate, rise

COMMENTS, KEYWORDS = "moodvane_comments_total", "moodvane_keyword_comments_total"
ASPECTS = "moodvane_aspect_mentions_total"


def _negative_share(counter: str, verdict: str, by: str = "") -> str:
    negative, known = f'{counter}{{{verdict}="negative"}}', f'{counter}{{{verdict}!="unknown"}}'
    return f"{rate(negative, by)} / {rate(known, by)}"


def _mentions(title: str, label: str, colour: str) -> Panel:
    mentions = rise(f'{ASPECTS}{{label="{label}"}}', "aspect")
    about = f"The ten named aspects with the most {label} mentions in the time range."
    queries = {"{{aspect}}": f"sort_desc(topk(10, {mentions}))"}
    return bars(title, about, "short", queries, colour, empty="Needs --aspects and an --aspect")


def rows() -> Rows:
    share = "Negative verdicts among all but the unknown ones."
    return {
        "Now": [
            number("Comments a second", "Results committed.", "none", rate(COMMENTS), "text"),
            number(
                "Negative share",
                f"{share} Corrected by context.",
                "percentunit",
                _negative_share(COMMENTS, "label"),
                "text",
            ),
            number("Verdicts turned", "By context, in the time range.", "short", rise("moodvane_turned_total"), "text"),
            number("Alerts", "In the time range.", "short", rise("moodvane_alerts_total"), changes={0.5: "orange"}),
        ],
        "Alerts": [
            bars(
                "In alert now",
                "The negative share of what is souring, was born sour or has a surge; at most 20 for each worker.",
                "percentunit",
                {
                    "{{context}}: {{alert_kind}}": "sort_desc(max by (context, alert_kind) (moodvane_context_in_alert_ratio))"
                },
                "red",
                empty="Nothing is in alert",
            ),
            lines(
                "Alerts a minute",
                "By kind of alert: souring, born_sour or surge.",
                "short",
                {"{{alert_kind}}": f"60 * {rate('moodvane_alerts_total', 'alert_kind')}"},
            ),
        ],
        "Mood": [
            lines(
                "Volume",
                "Comments a second, by corrected label.",
                "short",
                {"{{label}}": rate(COMMENTS, "label")},
                stacked=True,
            ),
            lines(
                "Negative share, raw and corrected",
                share,
                "percentunit",
                {"raw": _negative_share(COMMENTS, "raw_label"), "corrected": _negative_share(COMMENTS, "label")},
            ),
            lines(
                "Verdicts turned a second",
                "By their new label.",
                "short",
                {"{{label}}": rate("moodvane_turned_total", "label")},
            ),
        ],
        "Keywords": [
            lines("Mentions a second", "Of each --keyword.", "short", {"{{keyword}}": rate(KEYWORDS, "keyword")}),
            lines(
                "Negative share by keyword",
                share,
                "percentunit",
                {
                    "{{keyword}}": _negative_share(KEYWORDS, "label", "keyword"),
                    "{{keyword}}, raw": _negative_share(KEYWORDS, "raw_label", "keyword"),
                },
            ),
            bars(
                "Verdicts turned by keyword",
                "In the time range.",
                "short",
                {"{{keyword}}": rise("moodvane_keyword_turned_total", "keyword")},
                "blue",
                empty="No --keyword is set",
            ),
        ],
        "Aspects": [
            lines(
                "Aspect mentions a second",
                "Of each --aspect, under `run --aspects`.",
                "short",
                {"{{aspect}}": rate(ASPECTS, "aspect")},
            ),
            _mentions("Most praised", "positive", "green"),
            _mentions("Most blamed", "negative", "red"),
        ],
    }
