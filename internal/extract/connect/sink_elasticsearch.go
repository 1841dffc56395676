package connect

import (
	"cmp"
	"strings"

	"github.com/watershed/watershed/internal/uid"
)

var elasticsearchSink = connector{
	name:      "Elasticsearch sink",
	classes:   "io.confluent.connect.elasticsearch.ElasticsearchSinkConnector",
	addresses: "connection.url",
	keys: `key.ignore data.stream.type data.stream.dataset data.stream.namespace data.stream.timestamp.field
		external.resource.usage topic.to.external.resource.mapping topic.index.map`,
	sink:   writeElasticsearch,
	naming: "the topic in lower case, a data stream, or the mapped resource",
}

func writeElasticsearch(j *job, r record) {
	if !j.is("key.ignore") {
		j.steer(r.get(keySide)...) // it picks the document to replace
	}
	j.writeValue(uid.New("elasticsearch", j.host("elasticsearch", "connection.url"), r.rename(j.indexName)), r)
}

func (j *job) indexName(topic string) string {
	if index := j.pairs("topic.to.external.resource.mapping", "topic.index.map")[topic]; index != "" && j.lower("external.resource.usage") != "disabled" {
		return index
	}
	name := strings.ToLower(topic)
	if kind, dataset := cmp.Or(j.lower("data.stream.type"), "none"), j.name("data.stream.dataset"); kind != "none" && dataset != "" {
		namespace := strings.ReplaceAll(cmp.Or(j.name("data.stream.namespace"), "${topic}"), "${topic}", name)
		return kind + "-" + dataset + "-" + namespace[:min(len(namespace), 100)]
	}
	name = name[:min(len(name), 255)]
	if strings.HasPrefix(name, "-") || strings.HasPrefix(name, "_") {
		name = name[1:]
	}
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "dot")
	}
	return name
}
