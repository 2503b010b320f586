# The auditor sends every span here. Add an exporter to send them elsewhere too.
receivers:
  otlp:
    protocols:
      http: {endpoint: "0.0.0.0:4318"}

processors:
  # Past the limit it refuses spans, and the auditor sends them again later.
  memory_limiter: {check_interval: 1s, limit_mib: 256}
  batch: {}

exporters:
  otlp_grpc/jaeger:
    endpoint: jaeger:4317
    tls: {insecure: true}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_grpc/jaeger]
