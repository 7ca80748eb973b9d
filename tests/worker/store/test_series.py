"""What a series holds on to, through deletions, expiry, backups and a move to a team."""

import time

from lossgap_worker.settings import owner_of, owner_of_team
from tests.records import OWNER, accept, keys_left, refusal, some_result, store_on, succeed


def later(store, name="credit", owner=OWNER):
    return accept(store, None, owner, series=name, baseline=store.series.table_of(owner, name))


def test_its_table_outlives_its_job_and_every_expiry_and_goes_with_it(stack, tmp_path):
    store = store_on(stack, tmp_path, retention_seconds=0.05, upload_retention_seconds=0.05)
    first = succeed(store, later(store))
    table = store.jobs.get(OWNER, first).dataset
    succeed(store, later(store))
    store.jobs.delete(OWNER, first)
    for _ in range(2):
        time.sleep(0.1)
        store.jobs.expire()
    series = store.series.get(OWNER, "credit")
    assert (series.baseline, series.dataset, series.items) == (first, table, [])
    assert store.contents.file(table).read() == b"table"
    assert "series 'credit'" in refusal(store.datasets.delete, OWNER, table).detail
    store.series.delete(OWNER, "credit")
    store.contents.empty_trash()
    assert (keys_left(stack), list(tmp_path.iterdir())) == (set(), [])
    assert store.workers.totals()["stored_bytes"] == 0


def test_moving_the_baseline_lets_go_of_the_old_table(stack):
    store = store_on(stack)
    first = succeed(store, later(store))
    old, second = store.series.table_of(OWNER, "credit"), succeed(store, later(store))
    assert store.series.move(OWNER, "credit", second).dataset != old
    store.datasets.delete(OWNER, old)
    assert "table has expired" in refusal(store.series.move, OWNER, "credit", first).detail
    assert refusal(store.series.move, OWNER, "credit", accept(store, None, "other")).status == 404


def test_of_two_first_jobs_the_later_is_refused_rather_than_left_without_gaps(stack):
    store = store_on(stack)
    later(store)
    assert refusal(lambda: accept(store, series="credit")).code == "series_begun"


def test_a_backup_brings_it_back(stack, tmp_path):
    store = store_on(stack)
    first, _ = (succeed(store, later(store)) for _ in range(2))
    store.jobs.delete(OWNER, first)
    before = store.series.get(OWNER, "credit"), store.workers.totals()["stored_bytes"]
    assert before[0].items[0].skill == some_result().methods[0].model.skill
    with (tmp_path / "backup").open("wb") as file:
        store.backup.write(file)
    stack.redis.flushall()
    store.restore.read(tmp_path / "backup")
    assert (store.series.get(OWNER, "credit"), store.workers.totals()["stored_bytes"]) == before
    assert refusal(store.datasets.delete, OWNER, before[0].dataset).status == 409


def test_it_is_its_keys_own_and_passes_to_the_team(stack):
    store = store_on(stack, teams={"risk": ["a", "b"]})
    jobs = [later(store, owner=owner_of(key)) for key in "ab"]
    assert refusal(store.series.get, OWNER, "credit").status == 404
    store.teams.gather_records()
    listed = store.series.page(owner_of_team("risk"), 50, None).items
    assert [(it.name, it.baseline) for it in listed] == [("credit+", jobs[1]), ("credit", jobs[0])]
