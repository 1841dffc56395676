package connect

import "github.com/watershed/watershed/internal/uid"

func (j *job) pollQuery(uid.Database) record {
	j.warn("query", "the query is not read; the edges are opaque")
	return record{topic: j.needed("topic.prefix"), inputs: []string{j.farSide()}, opaque: true}
}
