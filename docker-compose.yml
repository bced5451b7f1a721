# A whole deployment on one machine. `countersign dev` needs none of this. See docs/deployment.md.
name: countersign

x-countersign: &countersign
  build: .
  init: true
  restart: unless-stopped
  # Longer than the longest `timeout` of a tool, so that an effect under way can finish.
  stop_grace_period: 3m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - type: bind
      source: ${COUNTERSIGN_PROJECT:?Set COUNTERSIGN_PROJECT to the folder that holds countersign.config.ts}
      target: /app/project
  # The tools' own credentials, and any other setting such as OTEL_* or COUNTERSIGN_IMAP_URL.
  env_file:
    - { path: project.env, required: false }
  depends_on:
    store: { condition: service_healthy }
    mail: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-settings: &settings
  COUNTERSIGN_DATABASE_URL: postgres://countersign@store:5432/countersign
  # Apart from the URL, where it would have to be percent-encoded.
  PGPASSWORD: &store-password ${STORE_PASSWORD:?Set STORE_PASSWORD}
  COUNTERSIGN_SECRET: ${COUNTERSIGN_SECRET:?Set COUNTERSIGN_SECRET to the output of openssl rand -hex 32}
  COUNTERSIGN_PREVIOUS_SECRETS: ${COUNTERSIGN_PREVIOUS_SECRETS:-}
  COUNTERSIGN_PUBLIC_URL: ${COUNTERSIGN_PUBLIC_URL:-http://127.0.0.1:8780}
  TEMPORAL_ADDRESS: temporal:7233

services:
  worker:
    <<: *countersign
    command: [worker, --monitor-host, 0.0.0.0, --monitor-port, "9464"]
    environment:
      <<: *settings
      COUNTERSIGN_SMTP_URL: ${COUNTERSIGN_SMTP_URL:-smtp://mail:1025}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    deploy:
      replicas: 2

  web:
    <<: *countersign
    command: [serve, --host, 0.0.0.0, --port, "8780", --monitor-host, 0.0.0.0, --monitor-port, "9464"]
    environment:
      <<: *settings
      COUNTERSIGN_TEMPORAL_UI_URL: ${COUNTERSIGN_TEMPORAL_UI_URL:-http://127.0.0.1:8233}
    ports: ["127.0.0.1:8780:8780"]

  # A server apart from Temporal's, since whoever can write to the store is trusted.
  store:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: *store-password
    volumes: [store:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, countersign]
      interval: 2s
      retries: 30

  # Temporal's database.
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 2s
      retries: 30

  temporal-schema:
    image: temporalio/admin-tools:1.30.1
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $${pair%:*}"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned
        done

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: temporal-dynamic, target: /etc/temporal/dynamic.yaml }
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      test: [CMD, nc, -z, localhost, "7233"]
      interval: 2s
      retries: 60

  temporal-namespace:
    image: temporalio/admin-tools:1.30.1
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -c]
    command:
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe -n default && exit 0
          temporal operator namespace create -n default
          sleep 2
        done
        exit 1

  temporal-ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

  mail:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    environment:
      MP_DATABASE: /data/mailpit.db
    volumes: [mail:/data]
    ports: ["127.0.0.1:1025:1025", "127.0.0.1:8025:8025"]
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 2s
      retries: 30

configs:
  temporal-dynamic:
    content: "{}"

volumes:
  store:
  postgres:
  mail:
