# Run by `promtool test rules`. Each case lists every alert that fires, so the others must not.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: the only worker stops answering
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x4 0x10
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneDown"}', value: 1}]

  - name: the workers vanish from DNS
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x4 stale
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneDown"}', value: 1}]

  - name: one scrape fails
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x4 0 1x5
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []

  - name: lag without commits
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_comments{job="moodvane", instance="a", stage="context"}
        values: 50x20
      - series: moodvane_last_commit_timestamp_seconds{job="moodvane", instance="a", stage="context"}
        values: 100x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneStalled", stage="context"}', value: 1}]

  - name: lag and never a commit
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_comments{job="moodvane", instance="a", stage="context"}
        values: 50x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneStalled", stage="context"}', value: 1}]

  - name: one partition is stuck while the others commit
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_last_commit_timestamp_seconds{job="moodvane", instance="a", stage="classifier"}
        values: 100+60x20
      - series: moodvane_stalled_partitions{job="moodvane", instance="a", stage="classifier"}
        values: 0 1x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneStalled", stage="classifier"}', value: 1}]

  - name: no partition is open
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_partitions{job="moodvane", instance="a", stage="context"}
        values: 4 0x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneStalled", stage="context"}', value: 1}]

  - name: lag with commits
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_comments{job="moodvane", instance="a", stage="context"}
        values: 50x20
      - series: moodvane_last_commit_timestamp_seconds{job="moodvane", instance="a", stage="context"}
        values: 100+60x20
      - series: moodvane_partitions{job="moodvane", instance="a", stage="context"}
        values: 4x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: an idle stream
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_comments{job="moodvane", instance="a", stage="context"}
        values: 0x20
      - series: moodvane_last_commit_timestamp_seconds{job="moodvane", instance="a", stage="context"}
        values: 100x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: a stuck webhook is no stall
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_comments{job="moodvane", instance="a", stage="webhook"}
        values: 50x20
      - series: moodvane_last_commit_timestamp_seconds{job="moodvane", instance="a", stage="webhook"}
        values: 100x20
      - series: moodvane_partitions{job="moodvane", instance="a", stage="webhook"}
        values: 0x20
      - series: moodvane_lag_comments{job="moodvane", instance="b", stage="aspects"}
        values: 50x20
      - series: moodvane_partitions{job="moodvane", instance="b", stage="aspects"}
        values: 0x20
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: lag grows
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_seconds{job="moodvane", instance="a", stage="context"}
        values: 0+30x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="MoodvaneLagGrowing", stage="context"}', value: 1}]

  - name: a backfill catches up
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_seconds{job="moodvane", instance="a", stage="context"}
        values: 90000-600x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: lag grows but is small
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_lag_seconds{job="moodvane", instance="a", stage="context"}
        values: 0+1x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: the supervisor keeps restarting a worker
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_restarts_total{job="moodvane", instance="a"}
        values: 0x10 1 _ 3 _ 5 5
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="MoodvaneRestartLoop"}', value: 1}]

  - name: the container keeps restarting
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_restarts_total{job="moodvane", instance="a"}
        values: 0x20
      - series: process_start_time_seconds{job="moodvane", instance="a"}
        values: 1x10 600 700 800 800
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: [{labels: '{alertname="MoodvaneRestartLoop"}', value: 1}]

  - name: one restart
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_restarts_total{job="moodvane", instance="a"}
        values: 0x10 1x10
      - series: process_start_time_seconds{job="moodvane", instance="a"}
        values: 1x10 600x10
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: []

  - name: a deployment resets the count
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_restarts_total{job="moodvane", instance="a"}
        values: 7x10 0x10
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: []

  - name: a tenth is rejected
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_dead_letters_total{job="moodvane", instance="a", reason="NotJson"}
        values: 0+10x30
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0+90x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="MoodvaneDeadLetters"}', value: 1}]

  - name: everything is rejected
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_dead_letters_total{job="moodvane", instance="a", reason="NotJson"}
        values: 0+10x30
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="MoodvaneDeadLetters"}', value: 1}]

  - name: a hundredth is rejected
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_dead_letters_total{job="moodvane", instance="a", reason="NotJson"}
        values: 0+10x30
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0+990x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: two dead letters on a quiet stream
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_dead_letters_total{job="moodvane", instance="a", reason="NotJson"}
        values: 0x12 2x20
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: unknowns jump
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="unknown", label="unknown"}
        values: 0+2x60 220+100x30
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0+100x90
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples: [{labels: '{alertname="MoodvaneUnknownsJumped"}', value: 1}]

  - name: unknowns were always common
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="unknown", label="unknown"}
        values: 0+100x90
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0+100x90
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples: []

  - name: unknowns jump among a few comments
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x90
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="unknown", label="unknown"}
        values: 0x60 1+1x30
      - series: moodvane_comments_total{job="moodvane", instance="a", raw_label="positive", label="positive"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname, stage) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples: []

  - name: an alert fires for its context and kind, until its cool-down ends
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x60
      - series: moodvane_context_in_alert_ratio{job="moodvane", instance="a", context="stream", alert_kind="surge"}
        values: 0.7x30 stale
    promql_expr_test:
      - expr: count by (alertname, context, alert_kind) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MoodvaneNegativeComments", context="stream", alert_kind="surge"}', value: 1}]
      - expr: count by (alertname, context, alert_kind) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: workers that stay apart fire, unlike those of a rolling change or of another group
    interval: 1m
    input_series:
      - series: up{job="moodvane", instance="a"}
        values: 1x60
      - series: moodvane_build_info{job="moodvane", instance="a", group="shop", settings="old"}
        values: 1x60
      - series: moodvane_build_info{job="moodvane", instance="b", group="shop", settings="new"}
        values: 1x60
      - series: moodvane_build_info{job="moodvane", instance="c", group="forum", settings="old"}
        values: 1x10 stale
      - series: moodvane_build_info{job="moodvane", instance="d", group="forum", settings="new"}
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="MoodvaneWorkersDiffer", group="shop"}', value: 1}]
