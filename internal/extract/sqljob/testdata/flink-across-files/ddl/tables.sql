USE CATALOG shop;
USE sales;
SET 'env' = 'prod';
CREATE TABLE src (a INT, b INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'draft');
ALTER TABLE src SET ('topic' = '${env}.src');
ALTER TABLE src ADD c INT FIRST;
CREATE VIEW doubled AS SELECT c * 2 AS d FROM src WHERE a > 0;
CREATE TABLE dst (d INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'dst');
