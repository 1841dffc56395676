// The columns that derive from the column $uid. DERIVED_FROM points against the
// flow of data.
MATCH (start:Lineage {uid: $uid})<-[:DERIVED_FROM*1..]-(n)
WITH DISTINCT start, n
WHERE n <> start
RETURN n.uid AS uid, n.type AS type, n.kind AS kind, n.label AS label, n.owner AS owner
