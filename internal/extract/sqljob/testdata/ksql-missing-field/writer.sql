CREATE TABLE src (t DOUBLE) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'src');
CREATE TABLE mid (payload ROW<temperature DOUBLE>) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'mid');
INSERT INTO mid SELECT ROW(t) FROM src;
