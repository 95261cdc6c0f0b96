CREATE TABLE IF NOT EXISTS moodvane_results (
    kafka_topic VARCHAR NOT NULL,
    kafka_partition NUMBER NOT NULL,
    kafka_offset NUMBER NOT NULL,
    v NUMBER NOT NULL,
    id VARCHAR NOT NULL,
    time_ms NUMBER,
    label VARCHAR NOT NULL,
    negative FLOAT NOT NULL,
    raw_label VARCHAR NOT NULL,
    raw_negative FLOAT NOT NULL,
    neutral FLOAT NOT NULL,
    context VARCHAR,
    context_size NUMBER NOT NULL,
    context_share FLOAT,
    keywords ARRAY,
    model VARCHAR NOT NULL,
    comment VARIANT NOT NULL
);
