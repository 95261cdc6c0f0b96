"""The Pipeline dashboard: is it up, keeping up, and rejecting anything?"""

from ops.grafana.panels import Rows, lines, names, number, rate, rise

JOB, STREAM = '{job="moodvane"}', '{stage!~"webhook|aspects"}'
COMMENTS, DEAD = "moodvane_comments_total", "moodvane_dead_letters_total"


def rows() -> Rows:
    unknown = rate(f'{COMMENTS}{{raw_label="unknown"}}')
    buckets = rate("moodvane_latency_seconds_bucket", "le")
    return {
        "Is it up?": [
            number(
                "Workers up", "Those that answer a scrape.", "short", f"sum(up{JOB}) or vector(0)", "red", {1: "green"}
            ),
            number(
                "Partitions open",
                "In the stage that has the fewest.",
                "short",
                f"min(sum by (stage) (moodvane_partitions{STREAM}))",
                "red",
                {1: "green"},
            ),
            number(
                "Since the last result",
                "It also grows while no comments come.",
                "s",
                'time() - max(moodvane_last_commit_timestamp_seconds{stage="context"} > 0)',
                "text",
            ),
            number(
                "Worker restarts",
                "In the time range.",
                "short",
                rise("moodvane_restarts_total"),
                changes={0.5: "orange", 3: "red"},
            ),
            names(
                "Running",
                "Version, model, and the fingerprint of the settings.",
                {"{{version}}, {{model}}, {{settings}}": "count by (version, model, settings) (moodvane_build_info)"},
            ),
        ],
        "Is it keeping up?": [
            lines(
                "Throughput",
                "Comments a second, by worker.",
                "short",
                {"{{instance}}": rate(COMMENTS, "instance")},
                stacked=True,
            ),
            lines(
                "Lag in comments",
                "Input yet to be committed.",
                "short",
                {"{{stage}}": "sum by (stage) (moodvane_lag_comments)"},
            ),
            lines(
                "Lag in seconds",
                "The age of the oldest such input.",
                "s",
                {"{{stage}}": "max by (stage) (moodvane_lag_seconds)"},
            ),
            lines(
                "Latency",
                "From a comment's Kafka time to its result's commit.",
                "s",
                {f"p{rank}": f"histogram_quantile({rank / 100}, {buckets})" for rank in (50, 99)},
            ),
        ],
        "Is it rejecting anything?": [
            lines("Dead letters a second", "By reason.", "short", {"{{reason}}": rate(DEAD, "reason")}, stacked=True),
            lines(
                "Skips a second",
                "Tombstones, and what --where filtered out.",
                "short",
                {"skips": rate("moodvane_skips_total")},
            ),
            lines(
                "Unknown share",
                "Comments that the model cannot read.",
                "percentunit",
                {"unknown": f"{unknown} / {rate(COMMENTS)}"},
            ),
            lines(
                "Webhook posts a minute",
                "By outcome; zero without --alert-webhook.",
                "short",
                {"{{outcome}}": f"60 * {rate('moodvane_webhook_posts_total', 'outcome')} or on () vector(0)"},
            ),
        ],
        "State and resources": [
            lines(
                "Table",
                "Rows are evicted when a partition is full.",
                "short",
                {
                    "rows": "sum(moodvane_table_rows)",
                    "evictions a minute": f"60 * {rate('moodvane_table_evictions_total')}",
                },
            ),
            lines(
                "Partition restarts a minute",
                "Times that a partition went back to its last commit.",
                "short",
                {"{{stage}}": f"60 * {rate('moodvane_lane_restarts_total', 'stage')}"},
            ),
            lines(
                "CPU",
                "Of one core.",
                "percentunit",
                {"{{instance}}": rate(f"process_cpu_seconds_total{JOB}", "instance")},
            ),
            lines("Memory", "Resident.", "bytes", {"{{instance}}": f"process_resident_memory_bytes{JOB}"}),
        ],
    }
