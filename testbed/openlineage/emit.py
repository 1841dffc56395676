"""Sends events with OpenLineage's own client. Arguments: Watershed's URL, the brokers."""

import sys
from datetime import datetime, timezone

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import (
    DatasetEvent, InputDataset, Job, JobEvent, OutputDataset, Run, RunEvent, RunState, StaticDataset,
)
from openlineage.client.facet_v2 import column_lineage_dataset as lineage
from openlineage.client.facet_v2 import ownership_job, schema_dataset, sql_job
from openlineage.client.uuid import generate_new_uuid

url, brokers = sys.argv[1:]
http = OpenLineageClient(config={"transport": {"type": "http", "url": url, "compression": "gzip"}})
kafka = OpenLineageClient(config={"transport": {
    "type": "kafka", "topic": "lineage.openlineage", "config": {"bootstrap.servers": brokers}, "flush": True,
}})
cluster, database, table = f"kafka://{brokers}", "postgres://etl:hunter2@db", "shop.public.totals"


def now():
    return datetime.now(timezone.utc).isoformat()


def schema(**types):
    fields = [schema_dataset.SchemaDatasetFacetFields(name=name, type=kind) for name, kind in types.items()]
    return {"schema": schema_dataset.SchemaDatasetFacet(fields=fields)}


summed = lineage.InputField(
    namespace=cluster, name="sales", field="amount",
    transformations=[lineage.Transformation(type="DIRECT", subtype="AGGREGATION")],
)
job = Job(namespace="etl", name="totals", facets={
    "ownership": ownership_job.OwnershipJobFacet(owners=[ownership_job.Owner(name="team-data")]),
    "sql": sql_job.SQLJobFacet(query="CREATE TABLE totals WITH ('password' = 'hunter2')"),
})
run = Run(runId=str(generate_new_uuid()))
http.emit(RunEvent(
    eventType=RunState.START, eventTime=now(), run=run, job=job,
    inputs=[InputDataset(namespace=cluster, name="sales", facets=schema(amount="double"))],
    outputs=[OutputDataset(namespace=database, name=table, facets={
        **schema(total="double"),
        "columnLineage": lineage.ColumnLineageDatasetFacet(fields={"total": lineage.Fields(inputFields=[summed])}),
    })],
))
http.emit(RunEvent(eventType=RunState.FAIL, eventTime=now(), run=run, job=job))
http.emit(DatasetEvent(eventTime=now(), dataset=StaticDataset(namespace="s3://lake", name="totals", facets=schema(total="double"))))
kafka.emit(JobEvent(
    eventTime=now(), job=Job(namespace="etl", name="archive"),
    inputs=[InputDataset(namespace="postgres://db:5432", name=table)],
    outputs=[OutputDataset(namespace="s3://lake", name="totals")],
))
