// The datasets and jobs within six layers downstream of $uid, nearest first.
// Cypher takes no parameter for the depth, so edit it in the pattern.
MATCH path = (start:Lineage {uid: $uid})-[:CONSUMES|PRODUCES|FEEDS*1..6]->(n)
WITH start, n, min(length(path)) AS layer
WHERE n <> start
RETURN n.uid AS uid, layer, n.type AS type, n.kind AS kind, n.label AS label, n.owner AS owner
ORDER BY layer, uid
