// The datasets and jobs downstream of the dataset or job $uid.
//
// With DISTINCT and no use of the path, Neo4j visits each node once. Without,
// it lists every path, which on a graph with cycles takes for ever.
MATCH (start:Lineage {uid: $uid})-[:CONSUMES|PRODUCES|FEEDS*1..]->(n)
WITH DISTINCT start, n
WHERE n <> start
RETURN n.uid AS uid, n.type AS type, n.kind AS kind, n.label AS label, n.owner AS owner
