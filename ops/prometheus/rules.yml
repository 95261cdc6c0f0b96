groups:
  - name: moodvane
    rules:
      - alert: MoodvaneDown
        expr: absent(up{job="moodvane"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers.
          runbook: docs/monitoring.md#moodvanedown

      - alert: MoodvaneStalled
        expr: |
          sum by (job, stage) (
            moodvane_lag_comments{stage!~"webhook|aspects"} > 0
            unless changes(moodvane_last_commit_timestamp_seconds[2m]) > 0
          )
          or sum by (job, stage) (moodvane_stalled_partitions{stage!~"webhook|aspects"}) > 0
          or sum by (job, stage) (moodvane_partitions{stage!~"webhook|aspects"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} stage is not committing.
          runbook: docs/monitoring.md#moodvanestalled

      - alert: MoodvaneLagGrowing
        expr: |
          max by (job, stage) (moodvane_lag_seconds) > 60
          and max by (job, stage) (moodvane_lag_seconds) > max by (job, stage) (moodvane_lag_seconds offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage is falling further behind.
          runbook: docs/monitoring.md#moodvanelaggrowing

      - alert: MoodvaneRestartLoop
        expr: |
          increase(moodvane_restarts_total[15m]) >= 3
          or changes(process_start_time_seconds{job="moodvane"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} keeps restarting.
          runbook: docs/monitoring.md#moodvanerestartloop

      - alert: MoodvaneWorkersDiffer
        expr: count by (job, group) (count by (job, group, settings) (moodvane_build_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The workers of {{ $labels.group }} differ in version, model or settings.
          runbook: docs/monitoring.md#moodvaneworkersdiffer

      - alert: MoodvaneDeadLetters
        expr: |
          sum by (job) (increase(moodvane_dead_letters_total[10m])) >= 10
          and sum by (job) (rate(moodvane_dead_letters_total[10m])) > 0.05 * (
            sum by (job) (rate(moodvane_dead_letters_total[10m])) + sum by (job) (rate(moodvane_comments_total[10m]))
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the input is rejected.
          runbook: docs/monitoring.md#moodvanedeadletters

      - record: job:unknown_comments:ratio_rate10m
        expr: |
          sum by (job) (rate(moodvane_comments_total{raw_label="unknown"}[10m]))
          / sum by (job) (rate(moodvane_comments_total[10m]))

      - alert: MoodvaneUnknownsJumped
        expr: |
          job:unknown_comments:ratio_rate10m > 0.15 + (
            sum by (job) (rate(moodvane_comments_total{raw_label="unknown"}[6h] offset 30m))
            / sum by (job) (rate(moodvane_comments_total[6h] offset 30m))
          )
          and sum by (job) (increase(moodvane_comments_total[10m])) >= 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The unknown share is 15 points above its usual level.
          runbook: docs/monitoring.md#moodvaneunknownsjumped

      - alert: MoodvaneNegativeComments
        expr: max by (job, context, alert_kind) (moodvane_context_in_alert_ratio)
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.context }} has raised a {{ $labels.alert_kind }} alert."
          runbook: docs/monitoring.md#moodvanenegativecomments
