# For the OpenTelemetry Collector: a pipeline that forwards Kafka spans to
# Watershed. Add it beside the pipelines that you already have.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}

processors:
  # Drops the spans that fit the condition.
  filter/kafka:
    error_mode: ignore
    traces:
      span:
        - attributes["messaging.system"] != "kafka"
  # Keeps a request well under Watershed's limit of 16 MB.
  batch/watershed:
    send_batch_size: 2000
    send_batch_max_size: 2000

exporters:
  otlphttp/watershed:
    endpoint: http://watershed:8080
    # headers: {Authorization: "Bearer ${env:WATERSHED_TOKEN}"}

service:
  pipelines:
    traces/watershed:
      receivers: [otlp]
      processors: [filter/kafka, batch/watershed]
      exporters: [otlphttp/watershed]
