# Three NATS nodes in place of one. Begin with it: one node's streams do not move into a cluster.
#
#   docker compose -f docker-compose.yml -f deploy/cluster.yml up --detach --wait
#
# All three answer to the name `nats`, so no agent's container changes.

x-node: &node
  extends: {file: "${FOLKMOOT_SOURCE:-.}/deploy/containers.yml", service: nats}
  volumes:
    - ${FOLKMOOT_SOURCE:-.}/deploy/cluster.conf:/cluster.conf:ro
    - {type: volume, source: passwords, target: /passwords/nats, volume: {subpath: nats}, read_only: true}
  depends_on:
    passwords: {condition: service_completed_successfully}

services:
  nats:
    <<: *node
    command: nats-server --config /cluster.conf --name nats-1 --store_dir /state/nats/1
    environment: {NATS_ACCOUNTS: /state/nats/1/accounts}
    networks: {default: {aliases: [nats-1]}}

  nats-2:
    <<: *node
    command: nats-server --config /cluster.conf --name nats-2 --store_dir /state/nats/2
    environment: {NATS_ACCOUNTS: /state/nats/2/accounts}
    networks: {default: {aliases: [nats]}}

  nats-3:
    <<: *node
    command: nats-server --config /cluster.conf --name nats-3 --store_dir /state/nats/3
    environment: {NATS_ACCOUNTS: /state/nats/3/accounts}
    networks: {default: {aliases: [nats]}}

  # These three make streams.
  cli:
    environment: &replicated {FOLKMOOT_NATS_REPLICAS: "3"}

  registrar:
    environment: *replicated

  streams:
    environment: *replicated
    depends_on:
      nats-2: {condition: service_healthy}
      nats-3: {condition: service_healthy}
