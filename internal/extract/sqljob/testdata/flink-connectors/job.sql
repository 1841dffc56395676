CREATE TABLE my (id INT, db STRING METADATA FROM 'database_name' VIRTUAL) WITH ('connector' = 'mysql-cdc', 'hostname' = 'My.example',
  'username' = 'u', 'password' = 'hunter2', 'database-name' = 'shop', 'table-name' = 'orders');
CREATE TABLE pg (id INT) WITH ('connector' = 'postgres-cdc', 'hostname' = 'pg', 'port' = '5433', 'database-name' = 'crm', 'schema-name' = 'sales', 'table-name' = 'leads');
CREATE TABLE ms (id INT) WITH ('connector' = 'sqlserver-cdc', 'hostname' = 'ms', 'database-name' = 'erp', 'table-name' = 'dbo.items');
CREATE TABLE mg (id INT) WITH ('connector' = 'mongodb-cdc', 'hosts' = 'mg1,mg2', 'database' = 'app', 'collection' = 'users');
CREATE TABLE dbz (id INT) WITH ('connector' = 'kafka', 'topic' = 'dbz', 'format' = 'debezium-json',
  'properties.sasl.jaas.config' = 'PlainLoginModule required username="u" password="hunter2";');
CREATE TABLE many (id INT) WITH ('connector' = 'kafka', 'topic-pattern' = 'plant\.[a-z]+\.raw', 'format' = 'json');
CREATE TABLE gen (id INT) WITH ('connector' = 'datagen');
CREATE TABLE lake (id INT, day STRING) PARTITIONED BY (day) WITH ('connector' = 'filesystem', 'path' = 's3a://lake/raw/ids/', 'format' = 'parquet');
CREATE TABLE es (id INT, db STRING) WITH ('connector' = 'elasticsearch-7', 'hosts' = 'http://u:hunter2@es:9200;http://es2:9200', 'index' = 'ids-{db}');
CREATE TABLE jd (Id INT) WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://pg/crm?user=u&password=hunter2', 'table-name' = 'Ids');
CREATE TABLE shown (id INT) WITH ('connector' = 'print');
INSERT OVERWRITE lake PARTITION (day = 'today') SELECT id FROM pg UNION ALL SELECT id FROM ms UNION ALL SELECT id FROM mg UNION ALL SELECT id FROM gen;
INSERT INTO es SELECT id, db FROM my;
INSERT INTO jd SELECT id FROM dbz;
INSERT INTO shown SELECT id FROM many;
INSERT INTO jd VALUES (1);
