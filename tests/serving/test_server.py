import base64
import contextlib
import csv
import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import pandas as pd
import pytest
from harness import CANDIDATE, cli, model_server, post_files, post_images

from mavidh.serving.model import MAX_IMAGES


@pytest.fixture(scope="module")
def url(trained_project):
    with contextlib.ExitStack() as stack:
        with contextlib.chdir(trained_project):
            address = stack.enter_context(model_server(CANDIDATE))
        yield address


def test_every_interface_gives_the_evaluated_score(url, project, pipeline, demo_run):
    evaluated = pd.read_csv(io.BytesIO(demo_run.read("validation/scores.csv"))).head(3)
    files = [next(project.glob(f"outputs/phantoms/0-20-12/{name}")) for name in evaluated["name"]]
    expected = pytest.approx(evaluated["score"].tolist(), abs=1e-7)

    rows = csv.DictReader(io.StringIO(cli("score", *files, "--model", CANDIDATE).out))
    assert [float(row["score"]) for row in rows] == expected
    assert [record["score"] for record in post_files(url, *files)] == expected
    assert [pipeline.score(file).score for file in files] == expected
    assert [pipeline.score(cv2.imread(str(file), 0)).score for file in files] == expected


def test_an_answer_names_its_model(url, films):
    (record,) = post_files(url, films[0])
    assert (record["status"], record["model_name"], record["model_version"]) == ("ok", "mavidh-demo", "1")


def test_a_bad_image_is_refused_alone(url, films):
    good = base64.encodebytes(films[0].read_bytes()).decode()  # in lines, as `base64` prints it
    records = post_images(url, "not base64!", good, base64.b64encode(b"secret text").decode(), "", None, "é")
    assert [record["status"] for record in records] == ["refused", "ok", *["refused"] * 4]
    assert all(each["score"] is None and each["reason"] for each in records if each["status"] == "refused")
    assert "secret" not in str(records)


def test_too_many_images_are_refused_with_the_limit(url):
    records = post_images(url, *["AAAA"] * (MAX_IMAGES + 1))
    assert all(f"limit is {MAX_IMAGES}" in record["reason"] for record in records)


def test_eight_clients_get_what_one_gets(url, films):
    alone = post_files(url, *films)
    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(lambda _: post_files(url, *films), range(16))) == [alone] * 16
