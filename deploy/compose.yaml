# docs/docker.md describes this stack. Every port is published on loopback only.
name: crowdtally

x-settings: &settings
  CROWDTALLY_KAFKA: kafka:9092
  CROWDTALLY_REDIS: redis://redis:6379
  CROWDTALLY_REPLICAS: 1 # there is one broker

x-crowdtally: &crowdtally
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: *settings
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *crowdtally
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    metrics-token: { condition: service_completed_successfully }
  healthcheck:
    test:
      - CMD-SHELL
      - python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$${CROWDTALLY_METRICS_PORT:-8000}/readyz')"
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.0.2
    restart: unless-stopped
    ports: ["127.0.0.1:29092:29092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: CONTAINERS://:9092,HOST://:29092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:9092,HOST://127.0.0.1:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 20s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep PONG]
      interval: 5s
      start_period: 60s

  # Runs once at each start, before the roles.
  metrics-token:
    <<: *crowdtally
    entrypoint: [sh, /opt/crowdtally/deploy/metrics-token.sh, /var/lib/crowdtally-metrics/token]
    volumes: ["metrics-token:/var/lib/crowdtally-metrics"]
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }

  api:
    <<: *role
    command: [api]
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]

  worker:
    <<: *role
    command: [worker]
    environment:
      <<: *settings
      CROWDTALLY_METRICS_PORT: 8001
      CROWDTALLY_WEBHOOKS: ${CROWDTALLY_WEBHOOKS:-}

  rematch:
    <<: *role
    command: [rematch]
    environment:
      <<: *settings
      CROWDTALLY_METRICS_PORT: 8001

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics-token:/var/lib/crowdtally-metrics:ro
      - prometheus:/prometheus
    depends_on:
      metrics-token: { condition: service_completed_successfully }

  # There is no account, and so no default password: anyone who reaches the port may look, and nobody may edit.
  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

volumes:
  kafka:
  redis:
  metrics-token:
  prometheus:
