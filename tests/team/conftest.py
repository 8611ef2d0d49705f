"""docker/compose.yaml's services as plain processes: its own commands and settings, moved to loopback."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import pytest
import requests
from harness import CHECKOUT, environment, free_port, running, wait_until

DOCKER = CHECKOUT / "docker"
TOOLS = ("docker-compose", "weed", "initdb", "postgres", "psql", "pg_dump", "pg_isready", "wget")

# S3 clients look for no keys but those that they are given.
NO_OTHER_KEYS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": f"{os.devnull}/none",  # DVC fails on /dev/null itself
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


class Team:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        names = re.findall(r"\$\{(\w+):\?", (DOCKER / "compose.yaml").read_text())
        self.secrets = {name: secrets.token_hex(16) for name in [*names, "alice", "bob"]}
        self.ports = {port: free_port() for port in (5432, 8333, 5000, 5001)}
        settings = {"MAVIDH_MODEL": "mavidh-demo", "MLFLOW_PUBLIC_HOST": "mlflow.example.org"}
        self.config = json.loads(self.compose(self.secrets | settings).stdout)
        self.processes = {}
        self.transcript = []
        self._services = json.loads(self._local(json.dumps(self.config["services"])))

    def compose(self, variables):
        command = ["docker-compose", "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder)} | variables
        return subprocess.run(command, cwd=DOCKER, env=env, capture_output=True, text=True)

    def start(self, service):
        self._stack.enter_context(getattr(self, service)())

    def stop(self, service):
        """As `docker compose stop` does."""
        os.killpg(self.processes[service].pid, signal.SIGTERM)
        self.processes[service].wait()
        wait_until(lambda: not self.healthy(service))

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def variables(self, service):
        given = {name: value for name, value in self._services[service]["environment"].items() if value}
        return given | NO_OTHER_KEYS

    def member(self, name):
        """What docs/team.md has a member set."""
        return self.variables("train") | {
            "MLFLOW_TRACKING_USERNAME": name,
            "MLFLOW_TRACKING_PASSWORD": self.secrets[name],
            "AWS_ENDPOINT_URL": self.url(8333),
            "AWS_ACCESS_KEY_ID": "dvc",
            "AWS_SECRET_ACCESS_KEY": self.secrets["DVC_S3_SECRET"],
            "DVC_SITE_CACHE_DIR": str(self.folder / "dvc-site"),
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.ports[5432]),
        }

    def passwords_in_uris(self, name):
        """The other way to give them, which puts them wherever a URI is shown."""
        usual = self.member(name)
        return {
            "MLFLOW_TRACKING_URI": self.url(5000).replace("//", f"//{name}:{self.secrets[name]}@"),
            "MAVIDH_OPTUNA_STORAGE": usual["MAVIDH_OPTUNA_STORAGE"].replace("@", f":{usual['PGPASSWORD']}@"),
            **dict.fromkeys(["MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "PGPASSWORD"], ""),
        }

    def postgres(self, *command):
        return subprocess.check_output(command, env=environment(**self.variables("tracking")), text=True)

    def sql(self, query, database="mlflow"):
        return self.postgres("psql", "-XAt", "-c", query, database).splitlines()

    def s3(self, key):
        secret = self.secrets[f"{key.upper()}_S3_SECRET"]
        return boto3.Session(key, secret, region_name="us-east-1").client("s3", endpoint_url=self.url(8333))

    def objects(self, bucket):
        s3 = self.s3(bucket)
        keys = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket).search("Contents[].Key")
        return {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def run(self, name, *command, status=0, **changes):
        """A member's command, in a folder of their own. Gives all that it printed."""
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.home(name),
            env=environment(**self.member(name) | changes),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        self.transcript.append(done.stdout)
        assert done.returncode == status, done.stdout
        return done.stdout

    def home(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def healthy(self, service):
        declared = self._services[service].get("healthcheck")
        check = declared["test"][1:] if declared else self._serving_image("CMD")
        return not subprocess.run(check, env=environment(), capture_output=True).returncode

    @contextmanager
    def database(self):
        """As the image does it, from the same variables and script."""
        variables = self.variables("database")
        with TemporaryDirectory() as folder:
            owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses root
            if owner:
                shutil.chown(folder, **owner)
            Path(folder, "password").write_text(variables["POSTGRES_PASSWORD"])
            user = variables["POSTGRES_USER"]
            initdb = ["initdb", "-D", "data", "-U", user, "--pwfile=password", "--auth=scram-sha-256"]
            subprocess.run([*initdb, "--no-locale", "--encoding=UTF8"], cwd=folder, check=True, **owner)
            command = ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.ports[5432], "-k", ""]
            with self._service("database", command, {}, cwd=folder, **owner) as process:
                script = ["-c", f"CREATE DATABASE {user}", "-f", DOCKER / "optuna.sql"]
                env = environment(**self.variables("tracking") | variables)
                subprocess.run(
                    ["psql", "-X", "-v", "ON_ERROR_STOP=1", *script, "postgres"], env=env, check=True
                )
                try:
                    yield
                finally:
                    process.send_signal(signal.SIGINT)  # a kill would leave its shared memory behind
                    process.wait()

    def storage(self):
        (self.folder / "data").mkdir()
        (self.folder / "s3.json").write_text(self.config["configs"]["s3"]["content"])
        inner = ["master.port", "volume.port", "filer.port"]
        inner += [f"{each}.grpc" for each in [*inner, "s3.port"]]
        ports = [f"-{each}={free_port()}" for each in inner]
        sockets = [f"-{each}.localSocket={self.folder}/{each}.sock" for each in ("filer", "s3")]
        return self._service("storage", ["weed", *self._services["storage"]["command"], *ports, *sockets], {})

    def tracking(self):
        shutil.copy(DOCKER / "auth.ini", self.folder)
        return self._service("tracking", self._services["tracking"]["command"], self.variables("tracking"))

    def model(self):
        command = [*self._serving_image("ENTRYPOINT"), *self._services["model"]["command"]]
        return self._service("model", command, self.variables("model"))

    def add_account(self, name, password):
        admin = ("admin", self.secrets["MLFLOW_ADMIN_PASSWORD"])
        body = {"username": name, "password": password}
        requests.post(
            f"{self.url(5000)}/api/2.0/mlflow/users/create", json=body, auth=admin
        ).raise_for_status()

    @contextmanager
    def _service(self, name, command, variables, **options):
        with (self.folder / f"{name}.log").open("a") as log:
            options = {"cwd": self.home(name), "stdout": log, "stderr": log} | options
            with running(*command, env=environment(**variables), **options) as process:
                self.processes[name] = process
                wait_until(lambda: self.healthy(name), process)
                yield process

    def _serving_image(self, instruction):
        stage = (DOCKER / "Dockerfile").read_text().partition(" AS serve\n")[2]
        return json.loads(self._local(re.search(rf"{instruction} (\[.*\])", stage)[1]))

    def _local(self, text):
        text = re.sub(r"0\.0\.0\.0|\b(database|storage|tracking)(?=:\d)", "127.0.0.1", text)
        text = text.replace('"PGHOST": "database"', '"PGHOST": "127.0.0.1"')
        text = re.sub(r'(?<=[=:"])(5432|8333|5000|5001)\b', lambda port: str(self.ports[int(port[0])]), text)
        return re.sub(r'(?<=[="])(/etc/|/(?=data"))', f"{self.folder}/", text)


@pytest.fixture(scope="module")
def team():
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        pytest.fail(f"{', '.join(missing)} must be on PATH: see docs/team.md", pytrace=False)
    with TemporaryDirectory() as folder, ExitStack() as services:  # pytest's paths are too long for sockets
        team = Team(Path(folder), services)
        services.callback(_print_logs, team.folder)
        for service in ("database", "storage", "tracking"):
            team.start(service)
        for name in ("alice", "bob"):
            team.add_account(name, team.secrets[name])
        team.add_account("model-server", team.secrets["MODEL_SERVER_PASSWORD"])
        yield team


def _print_logs(folder):
    for log in folder.glob("*.log"):
        print(f"--- {log.name}\n{log.read_text()[-3000:]}")
