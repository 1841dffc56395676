"""Usage: read.py BROKERS REGISTRY TOPIC...

Prints each committed record as a line of JSON, decoded by Confluent's client
with the schemas that the registry holds.
"""

import json
import sys

from confluent_kafka import Consumer, KafkaError, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

brokers, registry, *topics = sys.argv[1:]
decode = AvroDeserializer(SchemaRegistryClient({"url": registry}))
consumer = Consumer({
    "bootstrap.servers": brokers,
    "group.id": "avro-client",
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
})
metadata = consumer.list_topics(timeout=60).topics
unread = {(topic, partition) for topic in topics for partition in metadata[topic].partitions}
consumer.assign([TopicPartition(topic, partition, 0) for topic, partition in unread])

while unread:
    record = consumer.poll(60)
    if record is None:
        sys.exit(f"nothing from {unread} in a minute")
    if record.error():
        if record.error().code() != KafkaError._PARTITION_EOF:
            sys.exit(str(record.error()))
        unread.discard((record.topic(), record.partition()))
        continue
    key = record.key()
    key = decode(key, SerializationContext(record.topic(), MessageField.KEY)) if key[0] == 0 else key.decode()
    value = decode(record.value(), SerializationContext(record.topic(), MessageField.VALUE))
    print(json.dumps({"topic": record.topic(), "key": key, "value": value}))
consumer.close()
