"""Slow drawing, a piece at a time, so that the window answers in between."""

import time
from collections.abc import Iterator
from typing import ClassVar

from PySide6.QtCore import QObject, QTimer

_REST_SECONDS = 0.004


class Turns(QObject):
    """Runs a generator up to its next `yield` at a time. All of them share the rests between."""

    _last_turn: ClassVar[float] = 0.0

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work: Iterator[None] = iter(())
        self._timer = QTimer(self, interval=5, singleShot=True)
        self._timer.timeout.connect(self._take_turn)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def start(self, work: Iterator[None]) -> None:
        self._work = work
        self._timer.start()

    def pause(self) -> None:
        self._timer.stop()

    def finish(self) -> None:
        self.pause()
        for _ in self._work:
            pass

    def _take_turn(self) -> None:
        if time.perf_counter() - Turns._last_turn > _REST_SECONDS:
            is_done = next(self._work, True)
            Turns._last_turn = time.perf_counter()
            if is_done:
                return
        self._timer.start()
