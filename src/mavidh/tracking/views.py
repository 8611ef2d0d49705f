"""Saved views of MLflow's UI, whose own table starts with no metric and no parameter."""

import json
import time
from collections.abc import Sequence
from typing import Any

from mavidh.errors import redact
from mavidh.project import UI_HOST, UI_PORT, UI_PORT_FILE, project_root, store_uri
from mavidh.tracking.runs import PARENT, Run, every_page
from mavidh.tracking.store import WORKFLOW, client, write_shared

_RUNS_VIEW, _SAVED = "mavidh", "mlflow.sharedViewState."
_MOST_COLUMNS = 16
_CHOICES = ("network", "extractor", "scorer", "task")  # parameters


def save_runs_view(run: Run, metrics: Sequence[str]) -> None:
    """The runs of its experiment, newest first, with these columns and those of earlier runs."""
    stored = client().get_run(run.id)
    choices = [name for name in _CHOICES if name in stored.data.params]
    columns = ["attributes.`Models`", *_columns("metrics", metrics), *_columns("params", choices)]
    if earlier := client().get_experiment(stored.info.experiment_id).tags.get(_SAVED + _RUNS_VIEW):
        columns += json.loads(json.loads(earlier)["state"])["selectedColumns"]
    state = {"selectedColumns": list(dict.fromkeys(columns))[:_MOST_COLUMNS]}
    _save(stored.info.experiment_id, _RUNS_VIEW, "Models", state)


def save_sweep_view(
    sweep: Run,
    *,
    metrics: Sequence[str],
    ascending: bool,
    columns: Sequence[str],
    charts: Sequence[Sequence[str]],
) -> None:
    """The trials by the first metric, with the parameters `columns`. Each chart is a list of axes."""
    info = client().get_run(sweep.id).info
    chart = {
        "type": "PARALLEL",
        "metricSectionId": "sweep",
        "selectedMetrics": metrics[:1],
        "showAllRuns": True,
    }
    state = {
        "searchFilter": f"tags.`{PARENT}` = '{sweep.id}'",
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": ascending,
        "selectedColumns": [
            "attributes.`Description`",
            *_columns("metrics", metrics),
            *_columns("params", columns),
        ],
        "runsHiddenMode": "SHOW_ALL",
        # Sections are shown in the order of their names.
        "compareRunSections": [{"uuid": "sweep", "name": "All trials", "display": True, "columns": 1}],
        "compareRunCharts": [
            chart | {"uuid": f"parallel-{number}", "selectedParams": axes}
            for number, axes in enumerate(charts)
        ],
    }
    _save(info.experiment_id, sweep.id, info.run_name, state)


def view_address(sweep: Run) -> str:
    """On the store's server if it is one, and otherwise where `mavidh ui` last listened."""
    port_file = project_root() / UI_PORT_FILE
    server = (
        server_address() or f"http://{UI_HOST}:{port_file.read_text() if port_file.exists() else UI_PORT}"
    )
    return server + _runs_page(client().get_run(sweep.id).info.experiment_id, sweep.id)


def first_page() -> str:
    """To follow a server's address: the runs of the experiment that has the newest evaluated model."""
    experiments = list(every_page(client().search_experiments))
    saved = {each.experiment_id: each.tags.get(_SAVED + _RUNS_VIEW) for each in experiments}
    if times := {number: json.loads(view)["createdAt"] for number, view in saved.items() if view}:
        return _runs_page(max(times, key=times.__getitem__), _RUNS_VIEW)
    newest = client().search_runs(list(saved), max_results=1) if saved else []
    return _runs_page(newest[0].info.experiment_id) if newest else f"/#/experiments?{WORKFLOW}"


def server_address() -> str | None:
    """Without its credentials. None if the store is not a server."""
    uri = store_uri()
    return redact(uri).replace("***@", "").rstrip("/") if uri.startswith(("http://", "https://")) else None


def _runs_page(experiment: str, view: str = "") -> str:
    return f"/#/experiments/{experiment}/runs?{WORKFLOW}" + (f"&viewStateShareKey={view}" if view else "")


def _columns(kind: str, names: Sequence[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _save(experiment: str, key: str, name: str, state: dict[str, Any]) -> None:
    view = {"name": name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    write_shared(client().set_experiment_tag, experiment, _SAVED + key, json.dumps(view))
