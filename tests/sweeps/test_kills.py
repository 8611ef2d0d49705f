"""Real processes and real signals."""

import contextlib
import os
import signal
import subprocess
import time

import psutil
import pytest
from harness import QUICK_EVALUATION, SCRIPTS, cli, environment

from mavidh.tracking.runs import FAILURE, TRIAL, Run
from mavidh.tracking.store import client, experiment_id

pytestmark = pytest.mark.slow

# Notes each process that fits it. A C of 13 crashes the process, and a C in the file `hold` waits there.
SCORER = """
import os, time
from pathlib import Path
from sklearn.linear_model import LogisticRegression

class Noted(LogisticRegression):
    def fit(self, *data):
        with open("fits", "a") as notes:
            print(self.C, os.getpid(), os.environ["OMP_NUM_THREADS"], file=notes)
        if self.C == 13:
            os._exit(1)
        while str(self.C) in Path("hold").read_text().split():
            time.sleep(0.1)
        return super().fit(*data)
"""
# As on Slurm, no job is requeued. Under so short a limit, submitit takes any SIGUSR2 for the limit's.
TIMED = (
    "hydra/launcher=submitit_local",
    "hydra.launcher.timeout_min=10",
    "+hydra.launcher.max_num_timeout=0",
)


@pytest.fixture
def start(tmp_path):
    (tmp_path / "noted.py").write_text(SCORER)
    (tmp_path / "hold").touch()
    (tmp_path / "fits").touch()
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    started = []

    def start(*arguments, **more):
        env = environment(PYTHONPATH=path, OMP_NUM_THREADS="2") | more
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "text": True,
            "start_new_session": True,
        }
        started.append(subprocess.Popen([SCRIPTS / "mavidh", *arguments], env=env, **options))
        return started[-1]

    yield start
    (tmp_path / "hold").write_text("")
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, process=None):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def finish(process):
    printed = process.communicate(timeout=900)[0]
    assert process.returncode == 0 and "Traceback" not in printed, printed
    return printed


def runs(experiment="mavidh-demo"):
    return client().search_runs([experiment_id(experiment)])


def statuses(experiment="mavidh-demo"):
    return sorted((each.info.run_name, each.info.status) for each in runs(experiment))


def fits(folder):
    return [line.split() for line in (folder / "fits").read_text().splitlines()]


def has_ended(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_sweep_goes_on_after_each_way_of_stopping_it(new_project, start, tmp_path):
    command = ("fit", *new_project, "-m", "scorer._target_=noted.Noted", "scorer.C=1,2,3,4")
    for held, number in [("2", signal.SIGINT), ("3", signal.SIGTERM), ("4", signal.SIGKILL)]:
        (tmp_path / "hold").write_text(held)
        process = start(*command)
        wait_for(lambda held=held: held in [each[0] for each in fits(tmp_path)], process)
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=300)[0]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert {(f"C={held}", "KILLED"), ("sweep: scorer.C", "KILLED")} <= set(statuses())
    (tmp_path / "hold").write_text("")
    assert "3 done already" in finish(start(*command))
    assert statuses() == [(name, "FINISHED") for name in ("C=1", "C=2", "C=3", "C=4", "sweep: scorer.C")]
    assert not any(FAILURE in each.data.tags for each in runs())
    # Three folds each, and the one that was interrupted.
    assert [each[0] for each in fits(tmp_path)] == list("111" + "2222" + "3333" + "4444")


def test_joblib_shares_the_cores_and_outlives_a_trial_that_crashes_its_process(new_project, start, tmp_path):
    launcher = ("hydra/launcher=joblib", "sweep.workers=2")
    finish(start("fit", *new_project, "-m", "scorer._target_=noted.Noted", "scorer.C=1,13,2,3", *launcher))
    trials = {each.info.run_name: each for each in runs() if TRIAL in each.data.tags}
    assert "process died" in trials.pop("C=13").data.tags[FAILURE]
    assert [status for _, status in statuses()] == ["FINISHED", "FAILED", "FINISHED", "FINISHED", "FINISHED"]
    assert fits(tmp_path)[0][2] == "1"


def test_submitits_two_workers_share_a_database_and_stop_with_their_command(new_project, start, tmp_path):
    storage = {"MAVIDH_OPTUNA_STORAGE": f"sqlite:///{tmp_path}/study.db"}
    command = ("fit", *new_project, "-m", "scorer._target_=noted.Noted", "scorer.C=1,2,3")
    (tmp_path / "hold").write_text("2 3")
    process = start(*command, "hydra/launcher=submitit_local", **storage)
    wait_for(lambda: {"2", "3"} <= {each[0] for each in fits(tmp_path)}, process)
    workers = {each[1] for each in fits(tmp_path)}
    assert len(workers) == 2
    process.kill()  # the command alone
    wait_for(lambda: all(map(has_ended, workers)))
    assert {("C=1", "FINISHED"), ("C=2", "KILLED"), ("C=3", "KILLED")} <= set(statuses())
    (tmp_path / "hold").write_text("")
    assert "1 done already" in finish(start(*command, **storage))
    assert [status for _, status in statuses()] == ["FINISHED"] * 4
    assert (tmp_path / "study.db").exists()


def test_a_trial_that_meets_the_time_limit_resumes_unless_it_never_fits(new_project, start, tmp_path):
    command = ("fit", *new_project, "-m", "scorer._target_=noted.Noted", "scorer.C=1,2,3", "sweep.workers=1")
    (tmp_path / "hold").write_text("2 3")
    process = start(*command, *TIMED)
    stopped = set()

    def run_out_of_time(held):
        (worker,) = wait_for(
            lambda: {int(pid) for c, pid, _ in fits(tmp_path) if c == held} - stopped, process
        )
        stopped.add(worker)
        os.kill(worker, signal.SIGUSR2)
        wait_for(lambda: has_ended(worker))

    run_out_of_time("2")
    (tmp_path / "hold").write_text("3")
    for _ in range(3):  # after other trials, from the start of a job, and alone
        run_out_of_time("3")
    finish(process)
    assert statuses()[:3] == [("C=1", "FINISHED"), ("C=2", "FINISHED"), ("C=3", "FAILED")]
    assert ["timeout_min" in each.data.tags[FAILURE] for each in runs() if FAILURE in each.data.tags] == [
        True
    ]


def test_a_segmenter_is_trained_through_as_many_time_limits_as_it_takes(new_project, start):
    launcher = (*TIMED, "sweep.workers=1")
    process = start(
        "train-segmenter", "-m", *new_project, *launcher, "segmenter.size=32", "segmenter.epochs=30"
    )
    experiment, dice = "mavidh-demo-segmenter", "segmenter/validation_dice"

    def epochs():
        trained = [Run(each.info.run_id) for each in runs(experiment) if dice in each.data.metrics]
        return sorted(epoch for run in trained for epoch in run.history(dice))

    for _ in range(3):
        reached = len(epochs())
        wait_for(lambda reached=reached: len(epochs()) >= reached + 3, process)
        children = psutil.Process(process.pid).children(recursive=True)
        (worker,) = [each for each in children if "submitit.core._submit" in each.cmdline()]
        worker.send_signal(signal.SIGUSR2)
        wait_for(lambda worker=worker: has_ended(worker.pid))
    finish(process)
    assert epochs() == list(range(1, 31))
    assert {status for _, status in statuses(experiment)} == {"FINISHED"}


@pytest.mark.parametrize("command", [["run"], ["train-segmenter", "-m"]], ids=["run", "sweep"])
def test_a_half_trained_segmenter_resumes_in_its_run(new_project, start, trained_project, command):
    epochs = 20 + len(command)
    command = (*command, *new_project, *QUICK_EVALUATION, "segmenter.size=32", f"segmenter.epochs={epochs}")
    experiment, dice = "mavidh-demo-segmenter", "segmenter/validation_dice"

    def points():
        trained = [each.info.run_id for each in runs(experiment) if dice in each.data.metrics]
        return [
            (run, each.step, each.timestamp)
            for run in trained
            for each in client().get_metric_history(run, dice)
        ]

    for number, least, end in [(signal.SIGTERM, 3, (143, "KILLED")), (signal.SIGKILL, 7, (-9, "RUNNING"))]:
        reached = max(least, len(points()) + 1)  # the last process may have run on before its signal came
        process = start(*command, OMP_NUM_THREADS="1")
        before = wait_for(lambda reached=reached: len(found := points()) >= reached and found, process)
        process.send_signal(number)
        process.wait(300)
        run = Run(before[0][0])
        assert (process.returncode, run.status) == end
    (checkpoint,) = (trained_project / "outputs" / "segmenter").glob("*.partial/checkpoints/last.ckpt")

    with pytest.MonkeyPatch.context() as patch:
        from mavidh.stages import segmenter

        trained, watch = [], segmenter.log_epoch
        patch.setattr(segmenter, "log_epoch", lambda *given: trained.append(given[-2]) or watch(*given))
        cli(*command)
    assert trained[0] >= 7 and not checkpoint.exists()
    assert set(before) < set(points())
    assert sorted(each[:2] for each in points()) == [(run.id, epoch) for epoch in range(1, epochs + 1)]
    assert {status for _, status in statuses(experiment) + statuses()} == {"FINISHED"}


def test_the_next_command_closes_the_run_of_a_killed_fit(new_project, start, tmp_path):
    (tmp_path / "hold").write_text("1.0")
    process = start("fit", *new_project, "scorer._target_=noted.Noted")
    wait_for(lambda: fits(tmp_path), process)
    cli("train-segmenter", *new_project, "register=false")
    assert statuses() == [("demo", "RUNNING")]
    process.kill()
    process.wait()
    cli("train-segmenter", *new_project, "register=false")
    assert statuses() == [("demo", "KILLED")]
