"""OpenTelemetry spans, as OTLP."""
