# From the repository's root: docker build -f docker/Dockerfile --target serve|train|tracking .
FROM python:3.14-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CONSTRAINT=/opt/constraints.txt \
    PYTHONUNBUFFERED=1 MLFLOW_DISABLE_TELEMETRY=true DVC_NO_ANALYTICS=1
COPY constraints.txt /opt/constraints.txt
RUN useradd --create-home --uid 10001 mavidh
WORKDIR /home/mavidh


FROM base AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source


# MLflow's server, with authentication, PostgreSQL and S3.
FROM base AS tracking
RUN pip install "mlflow[auth]" "psycopg[binary]" boto3
USER 10001


FROM base AS train
# For `mavidh download` and DVC.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install "$(echo /wheel/*.whl)[train,team]"
# A volume that is mounted here takes this folder's owner.
RUN install -d -o mavidh project
WORKDIR /home/mavidh/project
USER 10001
ENTRYPOINT ["mavidh"]
CMD ["--help"]


# No torch. Give it MLFLOW_TRACKING_URI, or mount a model's folder and add `--model /model`.
FROM base AS serve
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install /wheel/*.whl
USER 10001
EXPOSE 5001
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5001/ready')"]
ENTRYPOINT ["mavidh", "serve", "--host", "0.0.0.0", "--port", "5001", "--wait"]
