# A team's shared server; docs/team.md walks through it. No secret has a default.
name: mavidh

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]

x-often: &often
  interval: 5s
  start_period: 60s

services:
  database:
    <<: *service
    image: postgres:18
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${MLFLOW_DB_PASSWORD:?}
      OPTUNA_DB_PASSWORD: ${OPTUNA_DB_PASSWORD:?}
    ports: [127.0.0.1:5432:5432]
    volumes:
      - database:/var/lib/postgresql
      - ./optuna.sql:/docker-entrypoint-initdb.d/optuna.sql:ro
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432]

  storage:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway checks keys, so the other parts listen inside the container alone.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.config=/etc/s3.json
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    ports: [127.0.0.1:8333:8333]
    volumes: [storage:/data]
    configs: [{source: s3, target: /etc/s3.json}]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  tracking:
    <<: *service
    build: {context: .., dockerfile: docker/Dockerfile, target: tracking}
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --backend-store-uri=postgresql+psycopg:///mlflow
      - --artifacts-destination=s3://mlflow
      - --host=0.0.0.0
      - --port=5000
      - --allowed-hosts=localhost:*,127.0.0.1:*,tracking:5000,${MLFLOW_PUBLIC_HOST:-localhost}
      # The UI lists runs by POST, which MLflow refuses from any other origin than localhost's.
      - --cors-allowed-origins=https://${MLFLOW_PUBLIC_HOST:-localhost}
      - --workers=2
    environment:
      # Apart from the URI, the password stays out of process lists and logs.
      PGHOST: database
      PGPORT: "5432"
      PGUSER: mlflow
      PGPASSWORD: ${MLFLOW_DB_PASSWORD:?}
      AWS_ACCESS_KEY_ID: mlflow
      AWS_SECRET_ACCESS_KEY: ${MLFLOW_S3_SECRET:?}
      AWS_EC2_METADATA_DISABLED: "true"
      MLFLOW_S3_ENDPOINT_URL: http://storage:8333
      MLFLOW_AUTH_CONFIG_PATH: /etc/auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: [127.0.0.1:5000:5000]
    volumes: [./auth.ini:/etc/auth.ini:ro]
    depends_on:
      database: {condition: service_healthy}
      storage: {condition: service_healthy}
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5000/health')"]

  model:
    <<: *service
    build: {context: .., dockerfile: docker/Dockerfile, target: serve}
    command: ["--model=${MAVIDH_MODEL:-mavidh}"]
    environment:
      MLFLOW_TRACKING_URI: http://tracking:5000
      MLFLOW_TRACKING_USERNAME: model-server
      MLFLOW_TRACKING_PASSWORD: ${MODEL_SERVER_PASSWORD:?}
    ports: [127.0.0.1:5001:5001]
    read_only: true
    # Large uploads wait here, so that no film reaches a disk.
    tmpfs: ["/tmp:size=3g"]
    stop_grace_period: 30s
    cap_drop: [ALL]
    depends_on:
      tracking: {condition: service_healthy}

  # docker compose run --rm train demo
  train:
    profiles: [train]
    build: {context: .., dockerfile: docker/Dockerfile, target: train}
    environment:
      MLFLOW_TRACKING_URI: http://tracking:5000
      MLFLOW_TRACKING_USERNAME: # yours, from the shell
      MLFLOW_TRACKING_PASSWORD:
      MAVIDH_OPTUNA_STORAGE: postgresql+psycopg://optuna@database:5432/optuna
      PGPASSWORD: ${OPTUNA_DB_PASSWORD:?}
    volumes: [project:/home/mavidh/project]
    shm_size: 1gb
    depends_on:
      tracking: {condition: service_healthy}

configs:
  s3: # a key a bucket, so that the key for DVC cannot change a registered model
    content: |
      {"identities": [
        {"name": "mlflow", "actions": ["Admin"],
         "credentials": [{"accessKey": "mlflow", "secretKey": "${MLFLOW_S3_SECRET:?}"}]},
        {"name": "dvc", "actions": ["Admin:dvc", "Read:dvc", "Write:dvc", "List:dvc"],
         "credentials": [{"accessKey": "dvc", "secretKey": "${DVC_S3_SECRET:?}"}]}
      ]}

volumes:
  database:
  storage:
  project:
