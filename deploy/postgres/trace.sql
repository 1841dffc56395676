-- Where the column $1 comes from: each step on the way, with its job.
WITH RECURSIVE origins (uid) AS (
    SELECT $1::text COLLATE "C"
  UNION
    SELECT dst_uid
    FROM origins JOIN lineage_edge ON src_uid = uid AND edge_type = 'DERIVED_FROM'
)
SELECT dst_uid AS origin, src_uid AS derived, job_uid AS job, expression, confidence
FROM origins JOIN lineage_edge ON src_uid = uid AND edge_type = 'DERIVED_FROM'
