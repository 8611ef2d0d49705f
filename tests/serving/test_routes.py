"""What `mavidh serve` answers, logs and counts."""

import base64
import io
import json
import re
import subprocess
from dataclasses import replace

import cv2
import image_forms as forms
import jsonschema
import mlflow
import pandas as pd
import pytest
from harness import post_files, post_images, wait_until

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def served(serve):
    return serve()


def test_a_file_gets_the_same_answer_however_it_is_sent(served, pipeline, films, tmp_path):
    # Large enough to wait on disk.
    large = cv2.resize(cv2.imread(str(films[1]), 0), (1000, 1000))
    (file := tmp_path / "chest.dcm").write_bytes(forms.dicom(forms.twelve_bit(large)))

    def curl(*arguments):
        return json.loads(subprocess.check_output(["curl", "--silent", *arguments, f"{served.url}/score"]))

    (record,) = post_files(served.url, file)
    assert record["score"] == pytest.approx(pipeline.score(file).score, abs=1e-7)
    chunked = served.post("/score", iter([file.read_bytes()])).json()
    assert curl("--data-binary", f"@{file}") == curl("--form", f"file=@{file}") == chunked
    assert chunked == {"id": None, **record}


def test_an_id_comes_back_as_text_and_nothing_of_the_callers_is_logged(served, films):
    text = 'SECRET "é"\nstatus=200 <b>007</b>'
    content = forms.dicom(cv2.imread(str(films[1]), 0))
    replies = [
        served.post("/score", content, params={"id": text}),
        served.post("/score", {"id": text}, files={"film": ("SECRET.dcm", content)}),
    ]
    assert [reply.json()["id"] for reply in replies] == [text, text]
    assert served.post("/score?id=007", b"SECRET").json()["id"] == "007"
    assert "/score" in served.get("/SECRET").json()["message"]
    wait_until(lambda: len(served.log) == 4)
    assert re.fullmatch(
        rf"request={replies[0].headers['X-Request-ID']} method=POST path=/score status=200 ms=\d+"
        rf" bytes={len(content)} films=1 refused=0 flagged=\d version=1",
        served.log[0],
    )
    assert not re.search("SECRET|Invented|4711", "".join(served.log) + served.get("/metrics").text)


def test_what_is_no_film_is_refused_with_its_reason(served):
    for body, reason in {b"": "empty", b"SECRET": "not an image"}.items():
        record = served.post("/score", body).json()
        assert (record["status"], record["score"]) == ("refused", None) and reason in record["reason"]


def test_a_bad_form_is_told_its_fault(served):
    faults = {
        "no file": served.post("/score", files={"file": (None, "SECRET.dcm")}),
        "number of files is 1": served.post("/score", files={"first": b"SECRET", "second": b"SECRET"}),
        "boundary": served.post("/score", b"SECRET", headers={"Content-Type": "multipart/form-data"}),
        "256 characters": served.post("/score", b"SECRET", params={"id": "SECRET" * 50}),
    }
    for fault, reply in faults.items():
        assert reply.status_code == 400 and fault in reply.json()["message"] and "SECRET" not in reply.text


def test_openapi_describes_the_real_replies(served, films):
    document = served.get("/openapi.json").json()

    def check(path, reply):
        described = document["paths"][path]["post"]["responses"][str(reply.status_code)]
        jsonschema.validate(reply.json(), described["content"]["application/json"]["schema"] | document)

    scored = served.post("/score?id=1", films[0].read_bytes())
    for reply in (scored, served.post("/score", b"text"), served.post("/score", bytes(10**7 + 1))):
        check("/score", reply)
    check("/invocations", served.post("/invocations", json={"dataframe_records": [{"image": "AAAA"}]}))
    assert set(document["components"]["schemas"]["Score"]["required"]) == set(scored.json())
    bodies = document["paths"]["/score"]["post"]["requestBody"]["content"]
    assert set(bodies) == {"application/octet-stream", "multipart/form-data"}


def test_the_metrics_count_requests_refusals_flags_and_scores(served, pipeline, films):
    def flag_the_first(content):
        return replace(pipeline.score(content), flagged=content == films[0].read_bytes())

    served.follower.pipeline.score = flag_the_first
    records = post_files(served.url, *films, films[0], __file__)
    served.post("/score", bytes(10**7 + 1))
    scores = [record["score"] for record in records if record["status"] == "ok"]
    assert served.metric("mavidh_requests_total", path="/invocations", status="200") == 1
    assert served.metric("mavidh_requests_total", path="/score", status="413") == 1
    assert served.metric("mavidh_request_seconds_count", path="/invocations") == 1
    assert served.metric("mavidh_films_total", status="ok", model_version="1") == 4
    assert served.metric("mavidh_films_total", status="refused") == 1
    assert served.metric("mavidh_flagged_films_total") == 2
    assert served.metric("mavidh_score_sum") == pytest.approx(sum(scores))
    assert served.metric("mavidh_model_info", model_name="mavidh-demo", model_version="1") == 1


def test_with_no_model_it_is_live_but_not_ready(served):
    def statuses():
        replies = [*map(served.get, ("/live", "/ready", "/ping", "/health")), served.post("/score", b"text")]
        return [reply.status_code for reply in replies]

    assert statuses() == [200] * 5 and served.get("/version").text == mlflow.__version__
    served.follower.pipeline = None
    assert statuses() == [200, 503, 503, 503, 503]


def test_a_server_that_is_stopping_is_not_ready_but_still_scores(served):
    assert served.get("/ready").ok
    served.server.config.timeout_lame_duck = 300
    served.server.should_exit = True
    try:
        assert served.get("/ready").status_code == 503
        assert served.get("/live").ok and served.post("/score", b"text").ok
    finally:
        served.server.force_exit = True


def test_a_fault_in_the_server_is_located_and_not_quoted(served):
    def fail(content):
        raise ValueError(content)

    served.follower.pipeline.score = fail
    reply = served.post("/score", b"SECRET")
    wait_until(lambda: served.log)
    assert reply.status_code == 500 and "error=ValueError@serving/test_routes.py:" in served.log[0]
    assert "SECRET" not in reply.text + served.log[0]


def test_invocations_takes_csv_and_parquet(served, films):
    expected = post_files(served.url, films[0])
    in_lines = re.sub("..", "\\g<0>\n", base64.b64encode(films[0].read_bytes()).decode())
    table = pd.DataFrame({"image": [in_lines], "ward": ["a"]})
    bodies = {"text/csv": table.to_csv(index=False), "application/vnd.apache.parquet": table.to_parquet()}
    for kind, body in bodies.items():
        assert (
            served.post("/invocations", body, headers={"Content-Type": kind}).json()["predictions"]
            == expected
        )
    assert all("limit is 64" in record["reason"] for record in post_images(served.url, *["AAAA"] * 65))


def test_a_table_that_would_swell_gets_a_short_error(served):
    def parquet(images):
        pd.DataFrame({"image": images}).to_parquet(file := io.BytesIO())
        return file.getvalue(), "application/vnd.apache.parquet"

    def nested(depth):
        return '{"dataframe_records": [{"image": ' + "[" * depth + "]" * depth + "}]}", "application/json"

    tables = [
        (
            400,
            "10,000 values",
            json.dumps({"dataframe_records": [{"image": ""}] * 300_000}),
            "application/json",
        ),
        (400, "10,000 values", "image\n" + "A\n" * 300_000, "text/csv"),
        (400, "10,000 values", *parquet([""] * 300_000)),
        (413, "unpacks to more", *parquet(["A" * 500_000] * 64)),
        (400, "10,000 values", *nested(200_000)),
    ]
    for status, cause, body, kind in tables:
        reply = served.post("/invocations", body, headers={"Content-Type": kind})
        assert reply.status_code == status and cause in reply.text and len(reply.text) < 200
    # Whether this is too deep to parse depends on the size of a thread's stack.
    reply = served.post("/invocations", nested(9_000)[0], headers=JSON)
    assert reply.status_code == 400 or reply.json()["predictions"][0]["status"] == "refused"
