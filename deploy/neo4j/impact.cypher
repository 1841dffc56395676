// The datasets and jobs that a change of the dataset or job $uid reaches.
//
// With DISTINCT and no other use of the path, Neo4j visits each node once.
// Without, it lists every path, which on a graph with cycles takes for ever.
// A selective reader is passed by REACHES, and is added afterwards.
MATCH (start:Lineage {uid: $uid})-[steps:CONSUMES|PRODUCES|FEEDS|REACHES*0..]->(reached)
WHERE all(step IN steps WHERE step.selective IS NULL)
WITH DISTINCT start, reached
UNWIND [reached] + [(reached)-[:CONSUMES]->(reader) | reader] AS n
WITH DISTINCT start, n
WHERE n <> start
RETURN n.uid AS uid, n.type AS type, n.kind AS kind, n.label AS label, n.owner AS owner
