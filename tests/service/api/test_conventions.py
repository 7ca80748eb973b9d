"""What callers expect of any HTTP service, and what keeps one of them from holding up the rest."""

import json
import socket

import pytest

from lossgap_service.settings import Settings
from tests.harness import until
from tests.helpers import SMALL, TINY_JOB, csv_of, linear_table, normals, problem, unruly


@pytest.mark.parametrize(
    "headers",
    [{"Host": "pages.example"}, {"Origin": "https://pages.example"}, {"Origin": "null"}],
)
def test_an_api_without_keys_refuses_other_sites(service, headers):
    reply = service.http.get("/v1/jobs", headers=headers)
    assert "LOSSGAP_ALLOWED_HOSTS" in problem(reply, 403, "host_not_allowed")
    assert service.http.get("/v1/jobs", headers={"Origin": "http://localhost:3000"}).is_success


def test_a_listed_host_a_key_or_the_operators_word_lets_them_in():
    for given in ({"allowed_hosts": "Pages.example:443"}, {"api_keys": "k"}):
        assert Settings(**given).answers_to("pages.example")
    assert Settings(allow_unauthenticated=True).answers_to("pages.example")
    assert not Settings(allowed_hosts="pages.example").answers_to("my.pages.example")


def test_head_is_get_without_the_body(service):
    path = f"/v1/jobs/{service.run(SMALL, **TINY_JOB)['id']}/result.csv"
    head, get = service.http.head(path), service.http.get(path)
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["content-length"] == str(len(get.content))


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/jobs", "GET, HEAD, POST"),
        ("/v1/datasets/x", "DELETE, GET, HEAD"),
        ("/v1/jobs/x/cancel", "POST"),
    ],
)
def test_a_405_lists_every_method_of_the_path(service, path, allowed):
    reply = service.http.put(path)
    problem(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == allowed


def test_a_quoted_idempotency_key_is_the_bare_one(service):
    keys = ('"quoted or not"', "quoted or not", '"quoted or not"')
    replies = [service.post(SMALL, "", {"Idempotency-Key": key}, **TINY_JOB) for key in keys]
    assert len({reply.json()["id"] for reply in replies}) == 1


def test_control_characters_reach_no_view(service):
    table = linear_table(200)
    table["y"] = table["y"] + 2 * table["a"] * table["b"]  # so that a pair is drawn
    data = {name.replace("a", "a\x1b[2J\x07\x00"): x.tolist() for name, x in table.items()}
    body = {"target": "y", "data": data, **TINY_JOB, "interactions": 1}
    job = service.http.post("/v1/jobs?wait=60", json=body).json()
    assert "\\u001b" in json.dumps(job["result"])
    for view in ("report", "result.csv", "plot.svg", "effects.svg", "interactions.svg"):
        text = service.http.get(f"/v1/jobs/{job['id']}/{view}").raise_for_status().text
        assert "[2J" in text
        assert not set("\x1b\x07\x00") & set(text)


def test_a_long_poll_ends_with_its_caller(service):
    job = service.submit(SMALL, **unruly(seconds=1000))
    with socket.create_connection(("127.0.0.1", service.port)) as caller:
        caller.sendall(f"GET /v1/jobs/{job}?wait=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        until(lambda: service.metric("long_polls") == 1)
    until(lambda: service.metric("long_polls") == 0)
    assert service.http.post(f"/v1/jobs/{job}/cancel").json()["status"] == "canceled"


@pytest.mark.parametrize("query", ["", "dry_run=true"])
def test_a_fit_that_memory_cannot_hold_is_refused(service, query):
    table = {f"x{at}" if at else "y": x for at, x in enumerate(normals(201, 1100))}
    params = {"num_leaves": 4096, "max_bin": 1024, "min_samples_leaf": 1}
    learner = {"name": "gradient_boosting", "params": params}
    reply = service.post(csv_of(table), query, learner=learner)
    assert "max_model_bytes" in problem(reply, 422, "limit_exceeded")


def test_long_names_are_refused(service):
    long = "n" * 2001
    for reply in (
        service.http.post("/v1/datasets", content=long.encode() + SMALL),
        service.post(SMALL, groups={long: ["a"]}),
    ):
        assert "max_name_length" in problem(reply, 422, "limit_exceeded")


def test_partial_work_counts_as_stored(service):
    job = service.under_way(SMALL, **unruly(subsamples=2000, seconds=0.02))
    record = f"lossgap:{job}"

    def charged():
        read = service.redis.pipeline().hget(record, "bytes").hstrlen(record, "spec")
        read.hvals(f"{record}:parts").hvals(f"{record}:outputs")
        total, spec, parts, outputs = read.execute()
        assert int(total) == spec + sum(map(len, parts + outputs))
        return len(parts)

    until(charged)
    service.http.post(f"/v1/jobs/{job}/cancel")
    assert charged() == 0
