# The platform and the triage example, one container a process. See docs/deployment.md.
#
#   docker compose up --detach --wait
#   docker compose run --rm cli run answer --each tickets.csv
#
# For a project of your own, run `folkmoot deploy compose` in its folder.
name: folkmoot

x-foreign: &foreign {file: deploy/containers.yml, service: confined}
x-job: &job {file: deploy/containers.yml, service: job}
x-service: &service {file: deploy/containers.yml, service: service}
x-agent: &agent {file: deploy/containers.yml, service: agent}

# A container is given its own folders of these volumes, and no other.
x-key: &key {type: volume, source: state, read_only: true}
x-password: &password {type: volume, source: passwords, read_only: true}

# Every process reads folkmoot.yaml, and so needs the settings that it names.
x-settings: &settings {MODEL_API_KEY: null, MODEL_NAME: null, MODEL_URL: null}

# A writer that won a bid before the model had loaded would fail its task.
x-model: &model
  inference: {condition: service_healthy}
  vllm: {condition: service_healthy, required: false}

services:
  # ---- The example's agents

  words:
    extends: *agent
    command: folkmoot serve words
    environment: &learning {<<: *settings, TRIAGE_CACHE: /cache/triage, TRIAGE_EXAMPLES: null}
    volumes: [{<<: *key, target: /state/keys/words, volume: {subpath: keys/words}}]

  letters:
    extends: *agent
    command: folkmoot serve letters
    environment: *learning
    volumes: [{<<: *key, target: /state/keys/letters, volume: {subpath: keys/letters}}]

  senses:
    extends: *agent
    command: folkmoot serve senses
    environment: *learning
    volumes: [{<<: *key, target: /state/keys/senses, volume: {subpath: keys/senses}}]

  warm:
    extends: *agent
    command: folkmoot serve warm
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/warm, volume: {subpath: keys/warm}}]
    depends_on: *model

  formal:
    extends: *agent
    command: folkmoot serve formal
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/formal, volume: {subpath: keys/formal}}]
    depends_on: *model

  checker:
    extends: *agent
    command: folkmoot serve checker
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/checker, volume: {subpath: keys/checker}}]

  # ---- The platform's services

  coordinator:
    extends: *service
    command: folkmoot serve coordinator
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/coordinator, volume: {subpath: keys/coordinator}}]

  negotiator:
    extends: *service
    command: folkmoot serve negotiator
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/negotiator, volume: {subpath: keys/negotiator}}]

  monitor:
    extends: *service
    command: folkmoot serve monitor
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/monitor, volume: {subpath: keys/monitor}}]

  registrar:
    extends: *service
    command: folkmoot serve registrar
    environment: *settings
    volumes: [{<<: *key, target: /state/keys/registrar, volume: {subpath: keys/registrar}}]

  auditor:
    extends: *service
    command: folkmoot serve auditor
    environment:
      <<: *settings
      FOLKMOOT_ARCHIVE: postgresql://auditor@postgres:5432/folkmoot
      PGPASSFILE: /passwords/auditor/pgpass
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
      # Without a token it takes spans only from its own container. See docs/audits.md.
      FOLKMOOT_OTLP_TOKEN: null
      FOLKMOOT_OTLP_HTTP_PORT: "4318"
      FOLKMOOT_OTLP_GRPC_PORT: "4317"
    volumes:
      - {<<: *key, target: /state/keys/auditor, volume: {subpath: keys/auditor}}
      - {<<: *password, target: /passwords/auditor, volume: {subpath: auditor}}
    networks: [default, record]
    ports:
      - 127.0.0.1:${FOLKMOOT_OTLP_HTTP_PORT:-4318}:4318
      - 127.0.0.1:${FOLKMOOT_OTLP_GRPC_PORT:-4317}:4317
    depends_on:
      postgres: {condition: service_healthy}

  gateway:
    extends: *service
    command: folkmoot serve gateway
    environment:
      <<: *settings
      FOLKMOOT_ARCHIVE: postgresql://reader@postgres:5432/folkmoot
      PGPASSFILE: /passwords/reader/pgpass
    volumes:
      - {<<: *key, target: /state/keys/gateway, volume: {subpath: keys/gateway}}
      - {<<: *password, target: /passwords/reader, volume: {subpath: reader}}
    networks: [default, record]
    ports:
      - 127.0.0.1:${FOLKMOOT_HTTP_PORT:-8080}:${FOLKMOOT_HTTP_PORT:-8080}
      - 127.0.0.1:${FOLKMOOT_GRPC_PORT:-50051}:${FOLKMOOT_GRPC_PORT:-50051}

  # With MODEL_URL set it has no model to load, so it idles in the image that has no torch.
  inference:
    extends: *service
    image: ${COMPOSE_PROJECT_NAME}:inference
    pull_policy: build
    build:
      <<: &build
        context: .
        dockerfile: deploy/Dockerfile
        additional_contexts: {folder: examples/triage}
      target: inference${MODEL_URL:+-idle}
    command: folkmoot serve inference
    environment: *settings
    volumes:
      - {<<: *key, target: /state/keys/inference, volume: {subpath: keys/inference}}
      - models:/cache

  # For a project with `memory`, which the example has not. Its facts are in NATS.
  memory:
    extends: *service
    profiles: [memory]
    command: folkmoot serve memory
    environment: *settings
    volumes:
      - {<<: *key, target: /state/keys/memory, volume: {subpath: keys/memory}}
      - models:/cache

  # ---- Jobs that run at each start, and the command line

  keys:
    extends: *job
    pull_policy: build
    build: {<<: *build, target: project}
    command: folkmoot provision keys
    environment: *settings
    volumes: [state:/state]

  passwords:
    extends: *job
    command: python /passwords.py /passwords
    volumes: [passwords:/passwords, ./deploy/passwords.py:/passwords.py:ro]

  streams:
    extends: *job
    command: folkmoot provision streams
    environment: *settings
    volumes:
      - {<<: *key, target: /state/keys/_admin, volume: {subpath: keys/_admin}}
      - {<<: *key, target: /state/keys/registrar, volume: {subpath: keys/registrar}}
      # For the logins of outside callers' accounts, whose own folder may not be there yet.
      - {<<: *key, target: /state/keys/gateway, volume: {subpath: keys/gateway}}
    depends_on:
      nats: {condition: service_healthy}

  # The operator's own container, which holds every key.
  cli:
    extends: *job
    profiles: [cli]
    entrypoint: folkmoot
    command: --help
    environment:
      <<: *settings
      FOLKMOOT_ARCHIVE: postgresql://auditor@postgres:5432/folkmoot
      FOLKMOOT_LOG_FORMAT: text
      PGPASSFILE: /passwords/auditor/pgpass
    volumes:
      - state:/state
      - {<<: *password, target: /passwords/auditor, volume: {subpath: auditor}}
    networks: [default, record]

  # ---- Other makers' servers

  nats:
    extends: {file: deploy/containers.yml, service: nats}
    command: nats-server --config /nats.conf --store_dir /state/nats

  postgres:
    extends: *foreign
    image: postgres:17.10-alpine3.23
    environment:
      PGDATA: /var/lib/postgresql/data/17  # It must own the folder, so it makes one.
      POSTGRES_PASSWORD_FILE: /docker-entrypoint-initdb.d/password
    volumes:
      - archive:/var/lib/postgresql/data
      - {<<: *password, target: /docker-entrypoint-initdb.d, volume: {subpath: postgres}}
    networks: [record]
    healthcheck:
      # By TCP, since the server that first makes the roles listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, postgres]
      interval: 10s
      start_period: 2m
    depends_on:
      passwords: {condition: service_completed_successfully}

  # Its image holds no program that a health check could run. The auditor waits out its absence.
  collector:
    extends: *foreign
    image: otel/opentelemetry-collector:0.156.0
    command: --config /collector.yaml
    volumes: [./deploy/collector.yaml:/collector.yaml:ro]
    networks: [record]

  jaeger:
    extends: *foreign
    image: jaegertracing/jaeger:2.19.0
    networks: [record]
    ports: ["127.0.0.1:${JAEGER_PORT:-16686}:16686"]
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:13133/status"]
      interval: 10s
      start_period: 1m

  # docker compose --env-file deploy/vllm.env up
  vllm:
    extends: *foreign
    profiles: [vllm]
    image: vllm/vllm-openai:v0.29.0
    user: "2000:0"  # The image's own user without privileges.
    command: ${MODEL_NAME:-Qwen/Qwen3-4B-Instruct-2507} ${VLLM_ARGS:---max-model-len 8192}
      --enable-prompt-tokens-details
    environment: {HF_TOKEN: null, VLLM_API_KEY: "${MODEL_API_KEY:-}"}
    volumes: [vllm:/home/vllm]
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')
      interval: 10s
      start_period: 30m

networks:
  record: {}  # No agent is on it.

volumes:
  state: {}
  passwords: {}
  archive: {}
  models: {}
  vllm: {}
