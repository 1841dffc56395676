CREATE CATALOG crm WITH ('type' = 'jdbc', 'base-url' = 'jdbc:mysql://db:3306', 'default-database' = 'crm', 'password' = 'hunter2');
CREATE TABLE copy (a INT, b INT) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'copy');
INSERT INTO copy SELECT * FROM crm.crm.people;
INSERT INTO nowhere (x) SELECT a FROM copy;
