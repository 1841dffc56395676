CREATE FUNCTION weighted AS 'org.example.Weighted';
CREATE TABLE r (k STRING, v DOUBLE, w INT, ok BOOLEAN, ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'r');
CREATE TABLE old_style (k STRING, starts TIMESTAMP(3), mean DOUBLE, n BIGINT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'old');
CREATE TABLE running (total DOUBLE, previous DOUBLE) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'running');
CREATE TABLE sessions (ends TIMESTAMP(3), top DOUBLE) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'sessions');
BEGIN STATEMENT SET;
INSERT INTO old_style SELECT k, TUMBLE_START(ts, INTERVAL '1' MINUTE), weighted(v, w), COUNT(DISTINCT w) FILTER (WHERE ok)
  FROM r GROUP BY k, TUMBLE(ts, INTERVAL '1' MINUTE);
INSERT INTO running SELECT SUM(v) OVER x, LAG(v, 1) OVER x FROM r
  WINDOW x AS (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW);
INSERT INTO sessions SELECT window_end, MAX(v)
  FROM SESSION(DATA => TABLE r PARTITION BY k, TIMECOL => DESCRIPTOR(ts), GAP => INTERVAL '5' MINUTES)
  GROUP BY GROUPING SETS ((window_start, window_end, k), (window_start, window_end));
END;
