package connect

import (
	"strings"

	"github.com/watershed/watershed/internal/uid"
)

var bigQuerySink = connector{
	name:    "BigQuery sink",
	classes: "com.wepay.kafka.connect.bigquery.BigQuerySinkConnector",
	keys:    "project defaultDataset datasets topic2TableMap sanitizeTopics sanitizeFieldNames kafkaKeyFieldName kafkaDataFieldName",
	sink:    writeBigQuery,
	naming:  "the topic or `topic2TableMap`, in `defaultDataset`; a topic `dataset:table` picks both",
}

func writeBigQuery(j *job, r record) {
	if name := j.get("kafkaKeyFieldName"); name != "" {
		r.put(uid.Child(valueSide, name), r.get(keySide)...)
	}
	if name := j.get("kafkaDataFieldName"); name != "" {
		for _, meta := range [...]string{"topic", "partition", "offset"} {
			r.put(pathOf(name, meta), r.meta(meta, ""))
		}
		r.put(pathOf(name, "insertTime"), constant("", "timestamp(us)"))
	}
	if j.is("sanitizeFieldNames") {
		r.renameFields(valueSide, sanitize)
	}
	j.writeValue(uid.New("bigquery", j.needed("project"), r.rename(j.bigQueryTable)), r)
}

func (j *job) bigQueryTable(topic string) string {
	if mapped := j.pairs("topic2TableMap")[topic]; mapped != "" {
		topic = mapped
	}
	dataset, table, picked := strings.Cut(topic, ":")
	if !picked {
		dataset, table = j.needed("defaultDataset", "datasets"), topic
		dataset = dataset[strings.LastIndexByte(dataset, '=')+1:] // 1.x writes ".*=dataset"
	}
	if j.is("sanitizeTopics") {
		table = sanitize(table)
	}
	return dataset + "." + table
}
