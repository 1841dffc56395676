CREATE TABLE orders (id STRING, cur STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'orders', 'properties.group.id' = 'pricing');
CREATE TABLE rates (k_cur STRING, rate DOUBLE, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', PRIMARY KEY (k_cur) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'rates', 'key.format' = 'json', 'key.fields-prefix' = 'k_', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY');
CREATE TABLE ships (id STRING, port STRING, ts TIMESTAMP(3)) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'ships');
CREATE TABLE priced (id STRING, eur DOUBLE, port STRING, note STRING) WITH ('connector' = 'kafka', 'format' = 'json', 'topic' = 'priced');
SET 'pipeline.name' = 'pricing';
INSERT INTO priced (port, eur, id)
SELECT s.port, o.amount * r.rate, o.id
FROM orders o
JOIN rates /*+ OPTIONS('scan.startup.mode' = 'latest-offset') */ FOR SYSTEM_TIME AS OF o.ts AS r ON o.cur = r.k_cur, ships s
WHERE o.id = s.id AND s.ts BETWEEN o.ts AND o.ts + INTERVAL '4' HOUR;
