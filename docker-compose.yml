# The triage example, one container a process. See docs/deployment.md.
#
#   docker compose up --detach
#   docker compose run --rm cli run answer --each tickets.csv
name: folkmoot

x-confined: &confined
  # State files are private to their owner, so NATS and Folkmoot are one user.
  user: "10001:10001"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-folkmoot: &folkmoot
  <<: *confined
  image: folkmoot:local
  pull_policy: never  # `keys` builds it.
  init: true
  working_dir: /project
  volumes: ["state:/state", "cache:/cache"]
  extra_hosts: ["host.docker.internal:host-gateway"]
  environment: &settings
    FOLKMOOT_STATE: /state
    FOLKMOOT_NATS_URL: nats://nats:4222
    FOLKMOOT_INFERENCE_URL: http://inference:8000/v1
    FOLKMOOT_LISTEN: 0.0.0.0
    FOLKMOOT_HTTP_PORT: ${FOLKMOOT_HTTP_PORT:-8080}
    FOLKMOOT_GRPC_PORT: ${FOLKMOOT_GRPC_PORT:-50051}
    FOLKMOOT_OTLP_HTTP_PORT: ${FOLKMOOT_OTLP_HTTP_PORT:-4318}
    FOLKMOOT_OTLP_GRPC_PORT: ${FOLKMOOT_OTLP_GRPC_PORT:-4317}
    FOLKMOOT_INFERENCE_PORT: "8000"
    HF_HOME: /cache/huggingface
    TRIAGE_CACHE: /cache/triage
    TRIAGE_EXAMPLES: ${TRIAGE_EXAMPLES:-}
    MODEL_URL: ${MODEL_URL:-}
    MODEL_NAME: ${MODEL_NAME:-}
    MODEL_API_KEY: ${MODEL_API_KEY:-}

x-service: &service
  <<: *folkmoot
  restart: unless-stopped
  depends_on:
    streams: {condition: service_completed_successfully}

# A writer that won a bid before the model had loaded would fail its task.
x-writer: &writer
  <<: *service
  depends_on:
    streams: {condition: service_completed_successfully}
    inference: {condition: service_healthy}

services:
  keys:
    <<: *folkmoot
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: folkmoot provision keys

  nats:
    <<: *confined
    image: nats:2.11.17-alpine
    command: nats-server --config /nats.conf --store_dir /state/nats --addr 0.0.0.0 --port 4222
    volumes: ["state:/state", "./deploy/nats.conf:/nats.conf:ro"]
    restart: unless-stopped
    depends_on:
      keys: {condition: service_completed_successfully}

  streams:
    <<: *folkmoot
    command: folkmoot provision streams
    depends_on:
      nats: {condition: service_started}

  coordinator: {<<: *service, command: folkmoot serve coordinator}
  negotiator: {<<: *service, command: folkmoot serve negotiator}
  monitor: {<<: *service, command: folkmoot serve monitor}
  registrar: {<<: *service, command: folkmoot serve registrar}

  # Without a token it takes spans only from its own container. See docs/traces.md.
  auditor:
    <<: *service
    command: folkmoot serve auditor
    ports:
      - 127.0.0.1:${FOLKMOOT_OTLP_HTTP_PORT:-4318}:${FOLKMOOT_OTLP_HTTP_PORT:-4318}
      - 127.0.0.1:${FOLKMOOT_OTLP_GRPC_PORT:-4317}:${FOLKMOOT_OTLP_GRPC_PORT:-4317}
    environment:
      <<: *settings
      FOLKMOOT_OTLP_TOKEN: ${FOLKMOOT_OTLP_TOKEN:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
      OTEL_EXPORTER_OTLP_PROTOCOL: ${OTEL_EXPORTER_OTLP_PROTOCOL:-}
      OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}

  gateway:
    <<: *service
    command: folkmoot serve gateway
    ports:
      - 127.0.0.1:${FOLKMOOT_HTTP_PORT:-8080}:${FOLKMOOT_HTTP_PORT:-8080}
      - 127.0.0.1:${FOLKMOOT_GRPC_PORT:-50051}:${FOLKMOOT_GRPC_PORT:-50051}

  # With MODEL_URL set, it loads no model and idles.
  inference:
    <<: *service
    command: folkmoot serve inference
    healthcheck:
      # It listens only once its models are loaded, and the first start downloads them.
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
      interval: 5s
      start_period: 30m

  words: {<<: *service, command: folkmoot serve words}
  letters: {<<: *service, command: folkmoot serve letters}
  senses: {<<: *service, command: folkmoot serve senses}
  warm: {<<: *writer, command: folkmoot serve warm}
  formal: {<<: *writer, command: folkmoot serve formal}
  checker: {<<: *service, command: folkmoot serve checker}

  cli:
    <<: *folkmoot
    profiles: [cli]
    entrypoint: folkmoot
    command: --help

volumes:
  state:
  cache:
