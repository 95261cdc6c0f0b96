CREATE TABLE IF NOT EXISTS moodvane_results (
    kafka_topic STRING NOT NULL,
    kafka_partition INT64 NOT NULL,
    kafka_offset INT64 NOT NULL,
    v INT64 NOT NULL,
    id STRING NOT NULL,
    time_ms INT64,
    label STRING NOT NULL,
    negative FLOAT64 NOT NULL,
    raw_label STRING NOT NULL,
    raw_negative FLOAT64 NOT NULL,
    neutral FLOAT64 NOT NULL,
    context STRING,
    context_size INT64 NOT NULL,
    context_share FLOAT64,
    keywords ARRAY<STRING>,
    model STRING NOT NULL,
    comment JSON NOT NULL
);
