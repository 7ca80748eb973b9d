"""Teams, whose keys share their records."""

import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError

from lossgap_service.api.app import create_app
from lossgap_service.settings import Settings
from lossgap_worker.settings import owner_of
from tests.harness import Stack, until
from tests.records import accept, add_model, store_on, succeed

SECRETS = [f"whsec_{letter * 32}" for letter in "AB"]


def test_records_stay_with_the_team_and_no_other_sees_them(tmp_path):
    def api(**settings):
        client = TestClient(create_app(Settings(redis_url=stack.settings["redis_url"], **settings)))
        return lambda key, path: client.get(
            f"/v1/{path}", headers={"Authorization": f"Bearer {key}"}
        )

    def listed(get, key):
        paths = ("jobs", "jobs?status=succeeded&target=y", "datasets", "models")
        return [[each["id"] for each in get(key, path).json()["items"]] for path in paths]

    with Stack(tmp_path) as stack:
        stack.start("redis")
        until(stack.redis.ping)
        store, jobs = store_on(stack), []
        for owner in map(owner_of, ("old", "peer", "alone")):
            jobs += [
                succeed(store, accept(store, None, owner, "nightly", model=add_model(store, owner)))
            ]
        get = api(api_keys=["old", "peer"])
        before = [
            mine + theirs
            for mine, theirs in zip(listed(get, "peer"), listed(get, "old"), strict=True)
        ]

        get = api(api_keys=["alone"], teams={"risk": ["old", "peer"], "sales": ["other"]})
        assert listed(get, "old") == listed(get, "peer") == before
        assert listed(get, "alone")[0] == jobs[2:]

        teams = {"risk": ["new"], "sales": ["other", "peer"]}
        get = api(teams=teams)
        assert listed(get, "new") == before
        assert listed(get, "other") == listed(get, "peer") == [[]] * 4
        statuses = [
            get(key, f"jobs/{jobs[0]}/report").status_code for key in ("new", "peer", "old")
        ]
        assert statuses == [200, 404, 401]
        team = Settings(teams=teams).owner_for("new")
        assert accept(store, None, team, "nightly") == jobs[0]
        assert not stack.redis.keys(f"*{owner_of('old')}*")
        assert api(teams={"risk": []})("new", "jobs").status_code == 401


def test_a_team_signs_its_webhooks_with_the_secret_of_any_of_its_keys():
    settings = Settings(teams={"risk": ["a", "b"]}, webhook_secrets={"a": SECRETS[0]})
    assert settings.webhook_secret_of(settings.owner_for("b")).get_secret_value() == SECRETS[0]


@pytest.mark.parametrize(
    ("teams", "cause"),
    [
        ({"risk": ["a"], "sales": ["a"]}, "another team"),
        ({"risk": ["a", "b"]}, "WEBHOOK_SECRETS"),
        ({"risk": [""]}, "pattern"),
        ({"risk": "a,b"}, "list"),
    ],
)
def test_unclear_teams_are_refused(teams, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(teams=teams, webhook_secrets=dict(zip("ab", SECRETS, strict=True)))
