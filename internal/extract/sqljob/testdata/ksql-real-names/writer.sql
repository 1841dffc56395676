CREATE TABLE src (id STRING, t DOUBLE) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'src');
CREATE TABLE mid (id STRING, payload ROW<tempC DOUBLE>) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'mid', 'key.format' = 'raw', 'key.fields' = 'id', 'value.fields-include' = 'EXCEPT_KEY');
INSERT INTO mid SELECT id, ROW(t) FROM src;
