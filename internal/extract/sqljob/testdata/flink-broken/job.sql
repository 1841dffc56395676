CREATE TABLE a (x INT, y INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'a');
CREATE TABLE b (x INT y INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'b');
CREATE TABLE o1 (x INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'o1');
CREATE TABLE o2 WITH ('topic' = 'o2') LIKE o1;
CREATE TABLE o3 WITH ('topic' = 'o3') LIKE o1;
CREATE TABLE o4 WITH ('topic' = 'o4') LIKE o1
INSERT INTO o1 SELECT EXTRACT(DAY FROM y) +
  FROM a JOIN b ON a.x = b.x;
INSERT INTO o2 SELECT x FROM a WHERE y = 'open;
CREATE TABLE c (x INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'c', 'password' = 'hunter2');
INSERT INTO o3 SELECT b.x + c.x FROM b, c;
INSERT INTO o3 SELECT z FROM a;
INSERT INTO o3 SELECT x, y FROM a;
