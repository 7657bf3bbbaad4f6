"""Hands a training loop's step times to tare. Copy this file beside your script.

    with Steps(warmup=5) as steps:
        for images, labels in loader:
            steps.mark("input")
            loss = criterion(model(images), labels)
            steps.mark("forward")
            ...
            steps.step(items=len(images), loss=loss.item())

Outside tare it writes nothing. All ranks must make the same number of steps.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable

PHASES = ("input", "forward", "backward", "exchange", "update")


class Steps:
    def __init__(self, warmup: int = 0, synchronize: Callable[[], object] = lambda: None) -> None:
        """On a GPU, pass `torch.cuda.synchronize` or the like, or the clock sees only the launches."""
        self._warmup = warmup
        self._synchronize = synchronize
        self._rows: list[tuple[float, ...]] = []
        self._phases = dict.fromkeys(PHASES, 0.0)
        self._began = self._step_began = self._marked = 0.0

    def _now(self) -> float:
        self._synchronize()
        return time.perf_counter()

    def __enter__(self) -> Steps:
        self._step_began = self._marked = self._now()
        self._began = time.time()
        return self

    def mark(self, phase: str) -> None:
        """The time since the last mark or step was spent in this one of PHASES."""
        now = self._now()
        self._phases[phase] += now - self._marked
        self._marked = now

    def step(self, items: float, loss: float = math.nan) -> None:
        """Ends a step in which this rank did so many items."""
        now = self._now()
        self._rows.append((now - self._step_began, *self._phases.values(), float(items), float(loss)))
        self._phases = dict.fromkeys(PHASES, 0.0)
        self._step_began = self._marked = now

    def __exit__(self, error: object, *details: object) -> None:
        path = os.environ.get("TARE_STEPS_FILE")
        if not path:
            return
        with open(path, "w", encoding="ascii") as file:
            print("tare-steps 1", self._warmup, self._began, file=file)
            for row in self._rows:
                print(*row, file=file)
            if error is None:
                print("end", file=file)
