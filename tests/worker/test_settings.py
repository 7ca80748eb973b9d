import shutil
import sys

import pytest
from pydantic import ValidationError

from lossgap_worker.addresses import RedisAddress
from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store.build import build
from tests.harness import PLUGIN


def test_the_default_slots_follow_what_the_process_may_use(monkeypatch):
    """loky takes the least of the cores, a container's quota and this variable."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert WorkerSettings().workers == 1


def test_a_sentinel_address_keeps_the_two_logins_apart():
    address = RedisAddress.parse("redis+sentinel://u:p%40@a:1,b/main/2?sentinel_password=s")
    assert (address.master, address.sentinels) == ("main", [("a", 1), ("b", 26379)])
    assert address.options == {"username": "u", "password": "p@", "db": 2}
    assert address.sentinel_login == {"password": "s"}


@pytest.mark.parametrize(
    ("name", "url", "cause"),
    [
        ("redis_url", "redis://localhost?timeot=5", "timeot"),
        ("redis_url", "redis+sentinel://localhost:1", "master"),
        ("storage_url", "/files", "file:///FOLDER"),
        ("storage_url", "s3://bucket/../other", "s3://BUCKET/PATH"),
    ],
)
def test_a_wrong_address_is_refused_with_its_cause(name, url, cause):
    with pytest.raises(ValidationError, match=cause):
        WorkerSettings(**{name: url})


def test_a_plugins_code_is_part_of_the_build(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "unruly", raising=False)
    monkeypatch.syspath_prepend(shutil.copytree(PLUGIN, tmp_path / "plugin"))
    assert build.__wrapped__() == build()
    (tmp_path / "plugin" / "unruly.py").write_text("make = None")
    assert build.__wrapped__() != build()
