-- The datasets and jobs within $2 layers downstream of $1, nearest first.
--
-- Each step of the recursion is one whole layer, less all that was seen before.
-- A row per node and depth would visit a node again on each longer path.
WITH RECURSIVE layers (layer, uids, seen) AS (
    SELECT 0, ARRAY[$1::text COLLATE "C"], ARRAY[$1::text COLLATE "C"]
  UNION ALL
    SELECT layer + 1, next.uids, seen || next.uids
    FROM layers, LATERAL (
        SELECT array_agg(uid) FROM (
            SELECT dst_uid FROM lineage_edge
            WHERE src_uid = ANY (layers.uids) AND edge_type IN ('CONSUMES', 'PRODUCES')
          UNION ALL
            SELECT src_uid FROM lineage_edge
            WHERE dst_uid = ANY (layers.uids) AND edge_type = 'DERIVED_FROM' AND job_uid = ''
          EXCEPT
            SELECT unnest(seen)
        ) AS found (uid)
    ) AS next (uids)
    WHERE layer < $2::int AND next.uids IS NOT NULL
)
SELECT uid, layer, node_type, kind, label, owner
FROM layers, unnest(uids) AS reached (uid) JOIN lineage_node USING (uid)
WHERE layer > 0
ORDER BY layer, uid
