"""Saved views of MLflow's UI, whose own table starts with no metric and no parameter."""

import json
import time
from collections.abc import Sequence

from mavidh.errors import redact
from mavidh.project import UI_HOST, UI_PORT, store_uri
from mavidh.tracking.runs import PARENT, Run
from mavidh.tracking.store import client


def save_sweep_view(
    sweep: Run, *, metrics: Sequence[str], ascending: bool, columns: Sequence[str], axes: Sequence[str]
) -> None:
    """The trials by the first metric, with the parameters `columns`; and parallel coordinates of `axes`."""
    info = client().get_run(sweep.id).info
    chart = {"type": "PARALLEL", "selectedParams": axes, "selectedMetrics": metrics[:1], "showAllRuns": True}
    state = {
        "searchFilter": f"tags.`{PARENT}` = '{sweep.id}'",
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": ascending,
        "selectedColumns": [f"metrics.`{name}`" for name in metrics]
        + [f"params.`{name}`" for name in columns],
        "runsHiddenMode": "SHOW_ALL",
        # Sections are shown in the order of their names.
        "compareRunSections": [{"uuid": "sweep", "name": "All trials", "display": True, "columns": 1}],
        "compareRunCharts": [{"uuid": "parallel", "metricSectionId": "sweep", **chart}],
    }
    view = {"name": info.run_name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    client().set_experiment_tag(info.experiment_id, f"mlflow.sharedViewState.{sweep.id}", json.dumps(view))


def view_address(sweep: Run) -> str:
    """On the store's server if it is one, and otherwise on that of `mavidh ui`."""
    experiment = client().get_run(sweep.id).info.experiment_id
    server = server_address() or f"http://{UI_HOST}:{UI_PORT}"
    return (
        f"{server}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={sweep.id}"
    )


def server_address() -> str | None:
    """Without its credentials. None if the store is not a server."""
    uri = store_uri()
    return redact(uri).replace("***@", "").rstrip("/") if uri.startswith(("http://", "https://")) else None
