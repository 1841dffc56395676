CREATE TABLE raw_in (k STRING, body STRING) WITH ('connector' = 'kafka', 'topic' = 'raw', 'key.format' = 'raw', 'key.fields' = 'k',
  'value.format' = 'raw', 'value.fields-include' = 'EXCEPT_KEY');
CREATE TABLE o (k STRING, temp DOUBLE, sku STRING, odd STRING, whole STRING) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'o');
INSERT INTO o SELECT k, CAST(JSON_VALUE(body, '$.payload.temp') AS DOUBLE), JSON_VALUE(body, 'strict $.items[0].sku'),
  JSON_QUERY(body, '$[''a.b'']' WITH CONDITIONAL ARRAY WRAPPER EMPTY ARRAY ON ERROR), body
FROM raw_in WHERE JSON_EXISTS(body, '$.site');
