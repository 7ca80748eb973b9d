"""Values that travel between processes as JSON."""

import io
import json
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from lossgap.numerics.arrays import Floats

Array = Annotated[
    Floats,
    PlainValidator(lambda given: np.asarray(given, dtype=float)),
    PlainSerializer(lambda array: array.tolist(), Any),
]


class Record(BaseModel):
    """A value that comes back from JSON exactly as it was."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


def pack(value: object) -> bytes:
    """JSON with arrays in it, as numpy's archive of arrays. The first holds the rest."""
    arrays: list[Any] = []

    def reference(array: Any) -> dict[str, str]:
        arrays.append(np.asarray(array))
        return {"": f"arr_{len(arrays)}"}

    head, file = json.dumps(value, default=reference).encode(), io.BytesIO()
    np.savez(file, np.frombuffer(head, np.uint8), *arrays, allow_pickle=False)
    return file.getvalue()


def unpack(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:

        def resolved(given: dict[str, Any]) -> Any:
            return arrays[given[""]] if isinstance(given.get(""), str) else given

        return json.loads(arrays["arr_0"].tobytes(), object_hook=resolved)
