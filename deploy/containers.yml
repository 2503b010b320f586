# The kinds of container, which the compose files extend.
services:
  confined:
    # Keys and passwords are private to their owner, so whoever reads one is this user.
    user: "10001:10001"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    logging: {driver: local}  # Unlike the default, it rotates.

  job:
    extends: confined
    image: ${COMPOSE_PROJECT_NAME}:project
    pull_policy: never  # `keys` builds it.
    init: true
    restart: "no"
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      FOLKMOOT_NATS_URL: nats://nats:4222
      FOLKMOOT_INFERENCE_URL: http://inference:8000/v1
      FOLKMOOT_INFERENCE_PORT: "8000"
      FOLKMOOT_HTTP_PORT: ${FOLKMOOT_HTTP_PORT:-8080}
      FOLKMOOT_GRPC_PORT: ${FOLKMOOT_GRPC_PORT:-50051}
      FOLKMOOT_LOG_FORMAT: ${FOLKMOOT_LOG_FORMAT:-json}
      FOLKMOOT_PASSPHRASE: null

  agent:
    extends: job
    restart: unless-stopped
    stop_grace_period: 15s
    healthcheck:
      test:
        - CMD
        - python
        - -ISc
        - >-
          import socket; s = socket.create_connection(('127.0.0.1', 9464), 3);
          s.sendall(b'GET /readyz HTTP/1.0\r\n\r\n'); raise SystemExit(s.recv(12)[9:] != b'200')
      interval: 10s
      start_period: 30m  # The first start may download a model.
    depends_on:
      streams: {condition: service_completed_successfully}

  service:
    extends: agent
    read_only: true
    tmpfs: [/tmp]

  nats:
    extends: confined
    image: nats:2.11.17-alpine
    read_only: true
    stop_grace_period: 30s
    volumes:
      - {type: volume, source: state, target: /state/nats, volume: {subpath: nats}}
      - ./nats.conf:/nats.conf:ro
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz?js-server-only=true"]
      interval: 10s
      start_period: 5m
    depends_on:
      keys: {condition: service_completed_successfully}
