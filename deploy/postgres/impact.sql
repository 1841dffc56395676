-- What a change of $1 reaches: the datasets and jobs that follow a dataset or a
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
        WHERE src_uid = reached.uid AND edge_type IN ('CONSUMES', 'PRODUCES') AND NOT selective
      UNION ALL
        SELECT src_uid FROM lineage_edge
        WHERE dst_uid = reached.uid AND edge_type = 'DERIVED_FROM'
      UNION ALL
        -- Past a selective reader with several outputs, those are spared whose
        -- column edges all come from other inputs. "$" is the byte after "#".
        SELECT writes.dst_uid
        FROM lineage_edge reads
        JOIN lineage_edge writes ON writes.src_uid = reads.dst_uid AND writes.edge_type = 'PRODUCES'
        WHERE reads.src_uid = reached.uid AND reads.edge_type = 'CONSUMES' AND reads.selective
          AND (
            SELECT bool_or(starts_with(dst_uid, reached.uid || '#')) FROM lineage_edge
            WHERE src_uid >= writes.dst_uid || '#' AND src_uid < writes.dst_uid || '$'
              AND edge_type = 'DERIVED_FROM' AND job_uid = writes.src_uid
              AND EXISTS (
                SELECT FROM lineage_edge other
                WHERE other.src_uid = writes.src_uid AND other.edge_type = 'PRODUCES' AND other.dst_uid <> writes.dst_uid)
          ) IS NOT FALSE
    ) AS step (uid)
)
SELECT uid, node_type, kind, label, owner
FROM lineage_node
WHERE uid <> $1 AND uid IN (
    SELECT uid FROM reached
  UNION ALL
    SELECT dst_uid FROM reached JOIN lineage_edge ON src_uid = uid AND edge_type = 'CONSUMES' AND selective
)
