# docker compose up --build --scale worker=3
x-lossgap: &lossgap
  build: .
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy
  volumes:
    - files:/home/lossgap/files
  # A name alone passes the variable on if it is set, in the shell or in .env.
  environment:
    - LOSSGAP_REDIS_URL=${LOSSGAP_REDIS_URL:-redis://redis:6379/0}
    - LOSSGAP_STORAGE_URL=${LOSSGAP_STORAGE_URL:-file:///home/lossgap/files}
    - LOSSGAP_ALLOWED_HOSTS
    - LOSSGAP_API_KEYS
    - LOSSGAP_DATA_PREFIXES
    - LOSSGAP_LEASE_SECONDS
    - LOSSGAP_LOG_LEVEL
    - LOSSGAP_MAX_BODY_BYTES
    - LOSSGAP_MAX_BYTES_IN_FLIGHT
    - LOSSGAP_MAX_CHECK_SECONDS
    - LOSSGAP_MAX_COLUMNS
    - LOSSGAP_MAX_FITS
    - LOSSGAP_MAX_JOB_SECONDS
    - LOSSGAP_MAX_JSON_DEPTH
    - LOSSGAP_MAX_MODEL_BYTES
    - LOSSGAP_MAX_NAME_LENGTH
    - LOSSGAP_MAX_QUEUED_JOBS
    - LOSSGAP_MAX_PARQUET_BYTES
    - LOSSGAP_MAX_ROWS
    - LOSSGAP_MAX_STORED_BYTES
    - LOSSGAP_MAX_TREES
    - LOSSGAP_MAX_UNIT_SECONDS
    - LOSSGAP_MODEL_BATCH_ROWS
    - LOSSGAP_MODEL_HEADERS
    - LOSSGAP_MODEL_HOSTS
    - LOSSGAP_MODEL_TIMEOUT_SECONDS
    - LOSSGAP_RETENTION_SECONDS
    - LOSSGAP_ROOT_PATH
    - LOSSGAP_TEAMS
    - LOSSGAP_UPLOAD_IDLE_SECONDS
    - LOSSGAP_UPLOAD_RETENTION_SECONDS
    - LOSSGAP_WAIT_FOR_REPLICAS
    - LOSSGAP_WEBHOOK_HOSTS
    - LOSSGAP_WEBHOOK_SECRET
    - LOSSGAP_WEBHOOK_SECRETS
    - LOSSGAP_WORKERS
    - AWS_ACCESS_KEY_ID
    - AWS_SECRET_ACCESS_KEY
    - AWS_SESSION_TOKEN
    - AWS_REGION
    - AWS_ENDPOINT_URL

services:
  redis:
    image: valkey/valkey:9
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

  api:
    <<: *lossgap
    # Only this machine reaches the published port. Set LOSSGAP_API_KEYS before you widen it.
    command: [api, --host, 0.0.0.0, --allow-unauthenticated]
    stop_grace_period: 35s  # open requests get 30
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *lossgap
    command: [worker]
    stop_grace_period: 1m
    # A worker has no port. The API's /readyz tells whether any is alive.
    healthcheck:
      disable: true

volumes:
  redis:
  files:
