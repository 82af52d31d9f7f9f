# One run on Docker Swarm. `bandshare prepare SCENARIO --swarm` prints the command that deploys it.
# See docs/containers.md.
version: "3.8"

x-role: &role
  image: ${BANDSHARE_IMAGE:-bandshare:0.2.0}
  entrypoint: [bandshare, container, swarm]
  environment:
    BANDSHARE_BROKER: mqtt://broker:1883
    BANDSHARE_LINK: direct
    BANDSHARE_HOST: 0.0.0.0
    BANDSHARE_CLEAR_TEXT: "1"
    BANDSHARE_WAIT: ${WAIT:-300}
  networks: [private]
  read_only: true
  cap_drop: [ALL]
  # Swarm mounts every tmpfs without exec, which a rule's C library needs. So /tmp is a volume that ends with its task.
  volumes: [&credentials {type: tmpfs, target: /credentials}, &scratch {type: volume, target: /tmp}]

x-once: &once
  # Plain DNS: with one broker there is nothing for a virtual address to balance.
  endpoint_mode: dnsrr
  # What a role has learnt dies with it, so a new one could not take its place.
  restart_policy: {condition: none}

services:
  broker:
    <<: *role
    command: [broker]
    secrets: [broker]
    deploy: *once

  coordinator:
    <<: *role
    command: [coordinator]
    secrets: [coordinator]
    user: "${OWNER:?use the command that bandshare prepare prints}"
    volumes: [*credentials, *scratch, {type: bind, source: "${RUN}", target: "${RUN}"}]
    deploy:
      <<: *once
      placement: {constraints: ["node.hostname == ${NODE}"]}

  channel:
    <<: *role
    command: [channel]
    secrets: [channel]
    deploy: *once

  agent:
    <<: *role
    command: [agent]
    secrets: [agent]
    deploy:
      <<: *once
      replicas: ${AGENTS}

networks:
  private:
    driver: overlay
    internal: true
    # Swarm's own choice has room for only 250 containers.
    ipam: {config: [{subnet: "${SUBNET:-10.83.0.0/20}"}]}

secrets:
  broker: {file: "${SECRETS}/broker.zip"}
  coordinator: {file: "${SECRETS}/coordinator.zip"}
  channel: {file: "${SECRETS}/channel.zip"}
  agent: {file: "${SECRETS}/agent.zip"}
