// Where the column $uid comes from: each step on the way, with its job.
MATCH (:Lineage {uid: $uid})-[:DERIVED_FROM*0..]->(derived)
WITH DISTINCT derived
MATCH (derived)-[step:DERIVED_FROM]->(origin)
RETURN origin.uid AS origin, derived.uid AS derived, step.job AS job, step.expression AS expression, step.confidence AS confidence
