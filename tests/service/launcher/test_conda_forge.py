import pytest

from lossgap_service.launcher import conda_forge


def test_a_failed_install_names_its_cause_and_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(conda_forge, "user_cache_path", lambda *_, **__: tmp_path)
    for _ in range(2):
        with pytest.raises(OSError, match="unable to parse"):
            conda_forge.from_conda_forge("no!name", "valkey")
    assert not (tmp_path / "valkey").exists()
