"""What a sweep's own run holds."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from mavidh.errors import redact
from mavidh.evaluation.metrics.objectives import SCORER_OBJECTIVE, lower_is_better, standard_error_of
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import write_table
from mavidh.sweeps.leaderboard import MEAN, PROJECTION, STATES, Leaderboard, rank, result
from mavidh.sweeps.plan import Plan
from mavidh.sweeps.plots import explained_shares, history, importances
from mavidh.sweeps.stored import LEADERBOARD
from mavidh.sweeps.worker import Sweep
from mavidh.tracking.descriptions import describe, links, run_page
from mavidh.tracking.runs import Run
from mavidh.tracking.store import NOTE
from mavidh.tracking.views import save_sweep_view

_ROWS = 10
_WINNER, _MARK = "mavidh.winner", "★ winner"


def save_view(sweep: Sweep, trials: Sequence[FrozenTrial] = ()) -> None:
    plan, objective = sweep.plan, sweep.plan.objective
    metrics = (
        [objective, standard_error_of(objective)] if plan.of_segmenters else [objective, *plan.headlines]
    )
    # A chart leaves out any trial that lacks one of its axes, so each option's own settings get another.
    tried = sorted({tuple(plan.space.varied(each.params)) for each in trials})
    save_sweep_view(
        sweep.run,
        metrics=list(dict.fromkeys(metrics)),
        ascending=lower_is_better(objective),
        columns=plan.space.varying(nested=True),
        charts=list(dict.fromkeys([tuple(plan.space.varying()), *tried])),
    )


def report(sweep: Sweep) -> Leaderboard:
    plan, trials = sweep.plan, sweep.study.trials(*STATES)
    board = rank(trials, plan.space, plan.objective, plan.sweep.standard_errors, plan.headlines)
    course = pd.DataFrame([{"value": each.value, "state": STATES[each.state]} for each in trials])
    metrics = {f"sweep/{state}": float((course["state"] == state).sum()) for state in STATES.values()}
    with TemporaryDirectory() as scratch:
        write_table(board.table.round(4), Path(scratch, LEADERBOARD))
        if board.best and board.winner:
            won = result(board.winner)
            metrics |= {
                "sweep/best": board.means[board.best.number],
                "sweep/winner": board.means[board.winner.number],
            }
            note = indent(summary(board, plan), "    ")  # a code block, in which users' text is not Markdown
            _mark_winner(sweep.run, winner := Run(won["run"]))
            describe(sweep.run, f"{links({'The winner': run_page(winner)})}\n\n{note}")
            baseline = won.get("cv/projection_auroc") if plan.objective == SCORER_OBJECTIVE else None
            save(history(course, plan.objective, baseline), Path(scratch, "history.png"))
        if metrics["sweep/finished"] > 1:
            finished = [each for each in trials if each.state == TrialState.COMPLETE]
            settings = pd.DataFrame([plan.space.varied(each.params) for each in finished])
            shares = explained_shares(settings, pd.Series([each.value for each in finished]))
            save(importances(shares, plan.objective), Path(scratch, "importances.png"))
        sweep.run.log_folder(Path(scratch))
    save_view(sweep, trials)
    sweep.run.log_metrics(metrics, step=len(trials))
    return board


def _mark_winner(sweep: Run, winner: Run) -> None:
    """A sweep that goes on may find another. A trial that has a description keeps it."""
    if (former := Run.find(sweep.tags.get(_WINNER, ""))) and former.tags.get(NOTE) == _MARK:
        describe(former, "")
    sweep.set_tags({_WINNER: winner.id})
    if not winner.tags.get(NOTE):
        describe(winner, _MARK)


def summary(board: Leaderboard, plan: Plan) -> str:
    """The top of the leaderboard, and on the last line the winner's command."""
    assert board.winner
    table = board.table[board.table["state"].isin(["finished", "baseline"])].reset_index(drop=True)
    shown = table[(table.index < _ROWS) | (table["name"] == PROJECTION) | (table["note"] == "winner")]
    error = standard_error_of(plan.objective)
    figures = dict.fromkeys([plan.objective, error, MEAN, plan.headlines[0]])
    wanted = [name for name in figures if name in shown]
    columns = shown.set_index("name")[[*wanted, "note", "run"]].rename_axis(None).rename(columns={error: "±"})
    counts = board.table["state"].value_counts()
    lines = [
        columns.to_string(float_format="{:.4f}".format, na_rep=""),
        "",
        ", ".join(f"{counts[state]} {state}" for state in STATES.values() if state in counts) + ".",
    ]
    if "cv/films" in table and table["cv/films"].nunique() > 1:
        lines.append("These trials were measured on different films: see cv/films in leaderboard.csv.")
    if board.winner is not board.best:
        margin = plan.sweep.standard_errors
        lines.append(
            f"The winner is the first-written trial within {margin:g} standard error(s) of the best."
        )
    lines += ["To train and register the winner:", f"  {plan.winning_command(board.winner.params)}"]
    return redact("\n".join(lines))
