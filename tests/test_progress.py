import time

from mavidh import progress


def test_a_log_gets_plain_lines_and_only_from_long_work(capsys, monkeypatch):
    assert list(progress.progress(range(3), "Quick")) == [0, 1, 2] and not capsys.readouterr().err
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)
    for _ in progress.progress(range(3), "Slow"):
        time.sleep(0.02)
    lines = capsys.readouterr().err.split()
    assert lines.count("Slow:") >= 3 and "3/3" in lines
