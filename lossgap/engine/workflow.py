"""The stages of an analysis, in order."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from lossgap.engine.stage import Stage
from lossgap.engine.stages.samplers import SamplerChoices, SamplerStage
from lossgap.engine.stages.scoring import Scores, ScoringStage
from lossgap.study import Study


@dataclass(frozen=True)
class Evidence:
    """The outputs of all stages, from which the result is made."""

    samplers: SamplerChoices
    scores: Scores


def workflow(study: Study) -> Generator[Stage[Any, Any], Any, Evidence]:
    """Yield each stage, and be sent its output. It is replayed often, so it does no work itself."""
    samplers = yield from SamplerStage(study).output()
    scores = yield from ScoringStage(study, samplers).output()
    return Evidence(samplers, scores)
