-- Everything downstream of $1: the datasets and jobs that follow a dataset or a
-- job, or the columns that derive from a column.
--
-- UNION drops the rows that were already found, so cycles end and each node is
-- visited once. DERIVED_FROM points against the flow of data.
WITH RECURSIVE reached (uid) AS (
    SELECT $1::text COLLATE "C"
  UNION
    SELECT step.uid
    FROM reached, LATERAL (
        SELECT dst_uid FROM lineage_edge
        WHERE src_uid = reached.uid AND edge_type IN ('CONSUMES', 'PRODUCES')
      UNION ALL
        SELECT src_uid FROM lineage_edge
        WHERE dst_uid = reached.uid AND edge_type = 'DERIVED_FROM'
    ) AS step (uid)
)
SELECT uid, node_type, kind, label, owner
FROM reached JOIN lineage_node USING (uid)
WHERE uid <> $1
