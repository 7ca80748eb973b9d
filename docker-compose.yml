# docker compose up --build --scale worker=3
x-lossgap: &lossgap
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy
  environment:
    LOSSGAP_REDIS_URL: redis://redis:6379/0
    LOSSGAP_API_KEYS: ${LOSSGAP_API_KEYS:-}
    LOSSGAP_WORKERS: ${LOSSGAP_WORKERS:-2}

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
