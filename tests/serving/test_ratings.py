"""What the server and the CSV say for every kind of task."""

import csv
import io

import pytest
from harness import cli, post_files, post_images, server

from mavidh.inference.bundle import open_bundle

ZONES = [f"brixia_{zone}" for zone in "abcdef"]


@pytest.fixture
def answers(write_bundle, films, tmp_path, monkeypatch):
    """Gives the server's records and the CSV's rows for the three phantoms, once they are seen to agree."""
    monkeypatch.chdir(tmp_path)

    def ask(task):
        bundle = write_bundle(tmp_path / "bundle", task)
        with server("mavidh", "serve", "--model", bundle) as url:
            records, (refused,) = post_files(url, *films), post_images(url, "AAAA")
        assert (refused["status"], refused["ratings"], refused["decision"]) == ("refused", {}, "")
        rows = list(csv.DictReader(io.StringIO(cli("score", *films, "--model", bundle).out)))
        assert [row["decision"] for row in rows] == [record["decision"] for record in records]
        assert [float(row["score"]) for row in rows] == pytest.approx([record["score"] for record in records])
        assert list(rows[0])[-2:] == ["decision", "model"]
        return records, rows

    return ask


def test_a_binary_model_gives_its_ratings_and_decides_by_its_threshold(answers, tmp_path):
    records, rows = answers("binary")
    threshold = open_bundle(tmp_path / "bundle").threshold
    assert {record["decision"] for record in records} == {"negative", "positive"}
    for record, row in zip(records, rows, strict=True):
        ratings = record["ratings"]
        assert (record["decision"] == "positive") == (record["score"] >= threshold)
        assert set(ratings) == {*ZONES, "brixia", "extent", "opacity"}
        assert ratings["brixia"] == pytest.approx(sum(ratings[zone] for zone in ZONES))
        assert float(row["brixia"]) == pytest.approx(ratings["brixia"]) and "extent_contribution" in row


def test_a_rating_model_scores_its_total_and_has_no_contributions_or_decision(answers):
    for record, row in zip(*answers("brixia"), strict=True):
        assert record["score"] == pytest.approx(record["ratings"]["brixia"] / 18)
        assert (record["contributions"], record["decision"]) == ({}, "")
        assert float(row["brixia"]) == pytest.approx(record["ratings"]["brixia"])
        assert "extent_contribution" not in row


def test_an_ordinal_model_names_its_class(answers):
    records, rows = answers("severity")
    assert [record["decision"] for record in records] == ["mild", "moderate", "severe"]
    assert [round(record["ratings"]["severity"]) for record in records] == [0, 1, 2]
    assert [row["severity"] for row in rows] == ["mild", "moderate", "severe"]
