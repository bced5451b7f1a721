# Temporal, its UI and a mail server, for running `countersign worker` and `countersign serve` on the host.
# `countersign dev` needs none of this. See docs/operations.md.
name: countersign

x-database: &database
  POSTGRES_USER: temporal
  POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}

services:
  postgres:
    image: postgres:16
    environment: *database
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
    restart: on-failure
    entrypoint: [/bin/sh, -c]
    command:
      - temporal operator namespace describe -n default || temporal operator namespace create -n default

  temporal-ui:
    image: temporalio/ui:2.34.0
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

  mail:
    image: axllent/mailpit:v1.27
    ports: ["127.0.0.1:1025:1025", "127.0.0.1:8025:8025"]

configs:
  temporal-dynamic:
    content: "{}"

volumes:
  postgres:
