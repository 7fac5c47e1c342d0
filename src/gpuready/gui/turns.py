"""Slow drawing, a piece at a time, so that the window answers in between."""

import time
from collections.abc import Iterator
from typing import ClassVar

from PySide6.QtCore import QObject, QTimer

_PAUSE_MS = 5
_REST_SECONDS, _LATE_SECONDS = 0.004, 0.012


class Turns(QObject):
    """Runs a generator up to its next `yield` at a time. All of them share the rests between."""

    _last_turn: ClassVar[float] = 0.0

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work: Iterator[None] = iter(())
        self._timer = QTimer(self, interval=_PAUSE_MS, singleShot=True)
        self._waiting_since, self._gave_way = 0.0, False
        self._timer.timeout.connect(self._take_turn)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def start(self, work: Iterator[None]) -> None:
        self._work = work
        self._wait()

    def pause(self) -> None:
        self._timer.stop()

    def finish(self) -> None:
        self.pause()
        for _ in self._work:
            pass

    def _wait(self) -> None:
        self._waiting_since = time.perf_counter()
        self._timer.start()

    def _take_turn(self) -> None:
        now = time.perf_counter()
        # A late timer means that the window has just been busy, with painting say. Once is enough to wait.
        self._gave_way = now - self._waiting_since > _LATE_SECONDS and not self._gave_way
        if not self._gave_way and now - Turns._last_turn > _REST_SECONDS:
            is_done = next(self._work, True)
            Turns._last_turn = time.perf_counter()
            if is_done:
                return
        self._wait()
