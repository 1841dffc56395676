CREATE TABLE a (id INT, boss INT, name STRING) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'a');
CREATE TABLE b WITH ('topic' = 'b') LIKE a;
CREATE TABLE c (tag AS UPPER(name)) WITH ('topic' = 'c') LIKE a (OVERWRITING OPTIONS);
CREATE TABLE d WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'd') LIKE a (EXCLUDING ALL);
CREATE TABLE o (name STRING, boss STRING) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'o');
INSERT INTO o
WITH everyone (id, boss, name) AS ((SELECT id, boss, name FROM a UNION ALL (SELECT id, boss, name FROM b)) UNION SELECT id, boss, tag FROM c),
  unused AS (SELECT * FROM o)
SELECT e.name, LOWER(m.name) FROM everyone e JOIN everyone m ON e.boss = m.id
EXCEPT SELECT name, name FROM d;
