"""What a sweep's own run holds."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from optuna.importance import get_param_importances

from mavidh.evaluation.objectives import SCORER_OBJECTIVE
from mavidh.evaluation.plotting import save
from mavidh.evaluation.sweep_figures import history, importances
from mavidh.evaluation.tables import write_table
from mavidh.stages.sweep.leaderboard import STATES, Leaderboard, rank, result
from mavidh.stages.sweep.worker import Sweep


def report(sweep: Sweep) -> Leaderboard:
    plan, trials = sweep.plan, sweep.study.trials(*STATES)
    board = rank(trials, plan.space, plan.objective, plan.master.sweep.standard_errors)
    course = pd.DataFrame([{"value": each.value, "state": STATES[each.state]} for each in trials])
    metrics = {f"sweep/{state}": float((course["state"] == state).sum()) for state in STATES.values()}
    with TemporaryDirectory() as scratch:
        write_table(board.table.round(4), Path(scratch, "leaderboard.csv"))
        if board.best and board.winner:
            won, command = result(board.winner), plan.winning_command(board.winner.params)
            metrics |= {"sweep/best": result(board.best)[plan.objective], "sweep/winner": won[plan.objective]}
            note = f"The winner by `{plan.objective}` is trained and registered by:\n\n    {command}"
            sweep.run.set_tags({"mavidh.winner": won["run"], "mlflow.note.content": note})
            baseline = won.get("cv/projection_auroc") if plan.objective == SCORER_OBJECTIVE else None
            save(history(course, plan.objective, baseline), Path(scratch, "history.png"))
        if metrics["sweep/finished"] > 1:
            save(
                importances(get_param_importances(sweep.study.stored), plan.objective),
                Path(scratch, "importances.png"),
            )
        sweep.run.log_folder(Path(scratch))
    sweep.run.log_metrics(metrics, step=len(trials))
    return board
