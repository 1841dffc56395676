// Package codecs holds the records that Watershed publishes to Kafka, and their
// encodings.
//
//	lineage.changes  [Change], read by [DecodeChange]
//	lineage.impact   [Impact], read by [DecodeImpact]
//	lineage.lag      [LagRow] under a [LagKey], read by [DecodeLagRow] and [DecodeLagKey]
//
// Consume these topics with the isolation level read_committed. A uid names a
// dataset, job or column, as in "kafka://prod/raw#/temp". Points in time are
// milliseconds since the Unix epoch.
//
// Later versions may add fields to the records and values to the string types.
// So write struct literals with field names, and give a switch a default.
package codecs
