-- The worst lag of each group in each minute, from lineage.lag in plain JSON.
--
-- The result is an upsert topic, updated as rows arrive. A tumbling window would
-- hold a minute back until later rows came, and a quiet cluster sends few.
SET 'pipeline.name' = 'worst-lag';
SET 'table.exec.state.ttl' = '1 h';

CREATE TABLE consumer_lag (
  `cluster`   STRING,
  group_id    STRING,
  offset_lag  BIGINT,
  time_lag_ms BIGINT,
  age_ms      BIGINT,
  observed_at BIGINT
) WITH (
  'connector' = 'kafka',
  'topic' = 'lineage.lag',
  'properties.bootstrap.servers' = 'localhost:9092',
  'properties.isolation.level' = 'read_committed',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

CREATE TABLE worst_lag (
  `cluster`       STRING,
  group_id        STRING,
  minute_start    BIGINT,
  max_offset_lag  BIGINT,
  max_time_lag_ms BIGINT,
  max_age_ms      BIGINT,
  PRIMARY KEY (`cluster`, group_id, minute_start) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'lag.worst-per-minute',
  'properties.bootstrap.servers' = 'localhost:9092',
  'key.format' = 'json',
  'value.format' = 'json'
);

-- Unknown is -1, so a maximum is -1 only if no figure of that minute is known.
INSERT INTO worst_lag
SELECT `cluster`, group_id, observed_at / 60000 * 60000, MAX(offset_lag), MAX(time_lag_ms), MAX(age_ms)
FROM consumer_lag
GROUP BY `cluster`, group_id, observed_at / 60000 * 60000;
