CREATE TABLE a (id INT) WITH ('connector' = 'kafka', 'topic' = 'a', 'format' = 'json');
CREATE TABLE b WITH ('topic' = 'b') LIKE a;
CREATE TABLE c WITH ('topic' = 'c') LIKE a;
CREATE TABLE d WITH ('topic' = 'd') LIKE a;
SET 'pipeline.name' = 'copy';
INSERT INTO b SELECT id FROM a;
INSERT INTO d SELECT id FROM c;
