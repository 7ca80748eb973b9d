"""A learner as an operator would install it, which misbehaves on request."""

import os
import signal
import time

import numpy as np


class LeastSquares:
    """Without scikit-learn, whose import would take each new slot a second."""

    def fit(self, x, y):
        self.coefficients = np.linalg.lstsq(np.insert(x, 0, 1, axis=1), y)[0]

    def predict(self, x):
        return self.coefficients[0] + x @ self.coefficients[1:]


def make(task, fault: str = "", seconds: float = 0):
    """Least squares, after a pause or a fault."""
    if fault == "deaf":  # as in a long call of compiled code
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    time.sleep(seconds)
    if fault == "raise":
        raise ValueError("secret cell value")
    if fault == "memory":
        raise MemoryError
    if fault == "swell":  # only for a worker whose memory is limited
        bytearray(b"x") * 2**31
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return LeastSquares()
