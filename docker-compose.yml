# One run, with a container for each user. Results go to ./runs. See docs/containers.md.
#
#   docker compose up
#   AGENTS=20 SET='spectrum.availability=[0.2, 0.4, 0.6, 0.9] rounds=200' docker compose up
#   SCENARIO=examples/my_rule.toml docker compose up
#   docker compose --profile watch up          # with a live page at http://127.0.0.1:8000

x-role: &role
  image: ${BANDSHARE_IMAGE:-bandshare:0.2.0}
  pull_policy: never
  entrypoint: [bandshare, container, compose]
  environment:
    BANDSHARE_BROKER: mqtt://broker:1883
    BANDSHARE_LINK: direct
    BANDSHARE_HOST: 0.0.0.0
    BANDSHARE_CLEAR_TEXT: "1"
  # Some engines never answer for the name of a service that has ended, and the resolver would wait 10 s.
  dns_opt: ["timeout:1", "attempts:3"]
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-prepared: &prepared
  prepare: {condition: service_completed_successfully}

# These two begin as the image's user, and then take the ids of whoever owns ./runs.
# SELinux would keep them and `prepare` out of the user's folders, so these three have no label.
x-as-owner: &as-owner
  <<: *role
  security_opt: ["label=disable"]
  user: ${OWNER:-10001:10001}

services:
  prepare:
    <<: *role
    build:
      context: .
      args: [BASE]
    command: [prepare]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID]
    security_opt: ["no-new-privileges:true", "label=disable"]
    network_mode: none
    tmpfs: ["/tmp:exec", /credentials/seats]
    environment:
      SCENARIO: ${SCENARIO:-network1}
      AGENTS: ${AGENTS:-}
      SET: ${SET:-}
      OWNER: ${OWNER:-}
      # Tells the two Composes apart: version 1 reads this as text, and later ones as the number 1.
      COMPOSE_PROBE: 0o1
    volumes:
      - .:/project:ro
      - ./runs:/runs
      - common:/common
      - owner:/owner
      - broker:/credentials/broker
      - coordinator:/credentials/coordinator
      - channel:/credentials/channel
      - agent:/credentials/agent

  broker:
    <<: *role
    command: [broker]
    networks: [private]
    depends_on: *prepared
    volumes: ["broker:/credentials/broker:ro", "common:/common:ro"]

  channel:
    <<: *role
    command: [channel]
    networks: [private]
    depends_on: {<<: *prepared, broker: {condition: service_started}}
    volumes: ["channel:/credentials/channel:ro", "common:/common:ro"]

  agent:
    <<: *role
    command: [agent]
    networks: [private]
    deploy:
      replicas: ${AGENTS:-50}
    depends_on: {<<: *prepared, broker: {condition: service_started}}
    volumes: ["agent:/credentials/agent:ro", "common:/common:ro"]

  # Started last, so that it can count the agents' containers, and so stopped first by Ctrl-C.
  coordinator:
    <<: *as-owner
    command: [coordinator]
    networks: [private]
    depends_on: {<<: *prepared, channel: {condition: service_started}, agent: {condition: service_started}}
    stop_grace_period: 1m
    volumes: ["coordinator:/credentials/coordinator:ro", "common:/common:ro", "owner:/owner:ro", "./runs:/runs"]

  watch:
    <<: *as-owner
    profiles: [watch]
    command: [watch, /runs, --host, 0.0.0.0, --port, "${WATCH_PORT:-8000}", --exit-after, "${WATCH_SECONDS:-30}"]
    depends_on: *prepared
    networks: [page]
    ports: ["127.0.0.1:${WATCH_PORT:-8000}:${WATCH_PORT:-8000}"]
    volumes: ["common:/common:ro", "owner:/owner:ro", "./runs:/runs:ro"]

networks:
  private: {internal: true}
  page: {}

volumes:
  common:
  owner:
  broker:
  coordinator:
  channel:
  agent:
