CREATE TABLE src (a STRING, b INT, geo ROW(lat DOUBLE, lon DOUBLE), alt ROW<lat DOUBLE, lon DOUBLE>, xs ROW<n INT> ARRAY, ys ARRAY<INT NOT NULL>,
  headers MAP<STRING, BYTES> METADATA VIRTUAL) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'src');
CREATE TABLE dst (pair ROW<l STRING, r ROW<n INT>>, best ROW<y DOUBLE, x DOUBLE>, n INT, y INT, trace STRING, doc STRING,
  h MAP<STRING, BYTES> METADATA FROM 'headers') WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'dst');
INSERT INTO dst
SELECT CAST(ROW(UPPER(a), ROW(b)) AS ROW<p STRING, q ROW<z INT>>), CASE WHEN b > 0 THEN geo ELSE alt END, u.n, v.y,
  CAST(headers['trace'] AS STRING), JSON_OBJECT(KEY 'a' VALUE TRIM(BOTH ' ' FROM a), 'b' VALUE b ABSENT ON NULL), MAP['who', ENCODE(a, 'UTF-8')]
FROM src, UNNEST(xs) AS u LEFT JOIN UNNEST(src.ys) WITH ORDINALITY AS v (y, i) ON TRUE;
