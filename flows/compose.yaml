# Weaviate and a Prefect server, reachable from this machine alone:
#
#   export WEAVIATE_URL=http://127.0.0.1:8080 WEAVIATE_API_KEY=a-long-secret
#   export PREFECT_API_URL=http://127.0.0.1:4200/api PREFECT_API_AUTH_STRING=user:another-secret
#   docker compose --file flows/compose.yaml up --detach
name: fewrank

services:
  weaviate:
    image: semitechnologies/weaviate:1.39.0
    command: [--host, 0.0.0.0, --port, "8080", --scheme, http]
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    volumes: ["weaviate:/var/lib/weaviate"]
    environment:
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
      CLUSTER_HOSTNAME: node1
      DISABLE_TELEMETRY: "true"
      GO_PROFILING_DISABLE: "true"
      AUTOSCHEMA_ENABLED: "false"
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "false"
      AUTHENTICATION_APIKEY_ENABLED: "true"
      AUTHENTICATION_APIKEY_ALLOWED_KEYS: ${WEAVIATE_API_KEY:?}
      AUTHENTICATION_APIKEY_USERS: fewrank

  prefect:
    image: prefecthq/prefect:3.10.0-python3.11
    command: [prefect, server, start, --host, 0.0.0.0]
    restart: unless-stopped
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/root/.prefect"]
    environment:
      DO_NOT_TRACK: "1"
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api

volumes:
  weaviate:
  prefect:
