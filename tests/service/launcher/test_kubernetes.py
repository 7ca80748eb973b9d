"""What the schemas cannot check of the Kubernetes and compose files."""

import pytest
import yaml

from lossgap_service.launcher.roles import GRACE_SECONDS
from tests.helpers import ROOT


def pod(role):
    deployment = next(yaml.safe_load_all((ROOT / f"kubernetes/{role}.yaml").read_text()))
    return deployment["spec"]["template"]["spec"]


@pytest.mark.parametrize("role", ["api", "worker"])
def test_the_pods_meet_the_restricted_standard(role):
    spec = pod(role)
    assert spec["securityContext"]["runAsNonRoot"]
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert all("emptyDir" in volume for volume in spec["volumes"])
    for container in spec["containers"]:
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert container["securityContext"]["allowPrivilegeEscalation"] is False


def test_open_requests_have_time_to_end_when_the_api_is_stopped():
    spec = pod("api")
    command, pause = spec["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert command == "sleep"
    assert spec["terminationGracePeriodSeconds"] > int(pause) + GRACE_SECONDS
    api = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["api"]
    assert int(api["stop_grace_period"].removesuffix("s")) > GRACE_SECONDS
