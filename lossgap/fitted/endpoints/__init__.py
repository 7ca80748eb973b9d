"""Models behind an HTTP endpoint, by the name of its protocol."""

from lossgap.fitted.base import FittedModel
from lossgap.fitted.endpoints.calling import Caller
from lossgap.fitted.endpoints.mlflow import Mlflow
from lossgap.fitted.endpoints.open_inference import OpenInference
from lossgap.hosts import EndpointSettings
from lossgap.spec import Endpoint

PROTOCOLS = {"open_inference": OpenInference, "mlflow": Mlflow}


def connect(endpoint: Endpoint, settings: EndpointSettings) -> FittedModel:
    return PROTOCOLS[endpoint.protocol](Caller(endpoint.url, settings))
