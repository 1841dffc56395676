CREATE TABLE t (k1 STRING, k2 STRING, A DOUBLE, ts TIMESTAMP(3)) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 't');
CREATE TABLE ordered WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'ordered') AS SELECT k1, k2, rise FROM t AS i MATCH_RECOGNIZE (
  PARTITION BY k1, k2 ORDER BY ts MEASURES LAST(B.A) - A.A AS rise PATTERN (A B+) DEFINE B AS B.A > 0);
CREATE TABLE swapped WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'swapped') AS SELECT k1, k2 FROM t MATCH_RECOGNIZE (
  PARTITION BY k2, k1 ORDER BY ts MEASURES X.A AS a PATTERN (X) DEFINE X AS TRUE);
