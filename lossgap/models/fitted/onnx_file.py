"""An ONNX model, which runs in a process of its own with limits on memory and time."""

import weakref
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from lossgap.models.fitted import onnx_process
from lossgap.models.fitted.base import FittedModel, Wanted, model_failed, unreadable_model
from lossgap.models.fitted.opaque import Opaque
from lossgap.models.fitted.tensors import Tensor, adapt_to, fill, signature_of
from lossgap.models.learners.model import Model, exponential, probabilities_from
from lossgap.numerics.threads import ONE_THREAD
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding

T = TypeVar("T")

ROWS_AT_ONCE = 10_000
SECONDS_TO_LOAD, SECONDS_TO_PREDICT = 60, 120
IDLE_SECONDS = 10  # after which the process ends, even if its parent was killed


class OnnxFile(FittedModel):
    format = "onnx"

    def __init__(self, data: bytes) -> None:
        self._data, self.seconds_per_row = data, 2e-6 + 1e-11 * len(data)
        self._graph = graph = self._call(SECONDS_TO_LOAD, unreadable_model, onnx_process.describe)
        self._inputs = [Tensor(*each) for each in graph.inputs]
        if graph.gives_logarithms:
            self.link_name = "log"
        elif graph.is_classifier and graph.width == 1 and not graph.classes:  # ends in a sigmoid
            self.link_name = "logit"
        is_classifier = graph.width > 1 or graph.is_classifier
        self.signature = replace(
            signature_of(self._inputs),
            task="classification"
            if is_classifier
            else "regression"
            if graph.is_regressor
            else None,
            classes=graph.classes,
            n_classes=max(graph.width, 2) if is_classifier else None,
        )

    def adapt(self, columns: list[Column]) -> list[Column]:
        return adapt_to(self._inputs, columns)

    def bind(self, codings: Sequence[Coding], wanted: Wanted) -> Model:
        output = self._graph.labels if wanted.takes_labels else None
        return Opaque(
            partial(self._answer, output or self._graph.output), codings, wanted, ROWS_AT_ONCE
        )

    def _answer(self, output: str, columns: list[Column]) -> Any:
        feed = fill(self._inputs, columns, has_nulls=False)
        answer = self._call(SECONDS_TO_PREDICT, model_failed, onnx_process.predict, output, feed)
        if self._graph.gives_scores and answer.shape[1] > 1 and np.isfinite(answer).all():
            return probabilities_from(answer.astype(float))
        return exponential(answer.astype(float)) if self._graph.gives_logarithms else answer

    def _call(
        self, seconds: int, error: Callable[[str], Exception], step: Callable[..., T], *given: Any
    ) -> T:
        try:
            answer: T = self._process.submit(step, *given).result(seconds)
        except onnx_process.OnnxError as refusal:
            raise error(str(refusal)) from None
        except (BrokenProcessPool, TimeoutError) as fault:
            self.__dict__.pop("_process").shutdown(wait=False, kill_workers=True)
            if isinstance(fault, TimeoutError):
                raise error(f"ONNX Runtime took more than {seconds} s on it.") from None
            raise error("ONNX Runtime crashed on it, or ran out of memory.") from None
        return answer

    @cached_property
    def _process(self) -> Any:
        from loky import ProcessPoolExecutor

        process = ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=onnx_process.start,
            initargs=(self._data,),
            env=ONE_THREAD | {"ORT_DISABLE_TELEMETRY": "1"},
        )
        weakref.finalize(self, process.shutdown, wait=False, kill_workers=True)
        return process

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_process"}
