"""Where in a run a message stands: before the program came up, or in which of its failures."""

import re
from bisect import bisect_left

from gpuready.features.explain.clues import Clue, Kind
from gpuready.features.explain.flat import FlatLog
from gpuready.features.explain.mentions import Hits

_LONGEST_TRACEBACK, _LONGEST_CHAIN = 2**18, 20
_CHAINED = re.compile(rb"anotherexceptionoccurred|causeofthefollowingexception")
_PASSED_OVER = re.compile(rb"moduleforcustomnodes")
STARTED = (
    "<To see the GUI go to|Import times for custom nodes|Running on local URL|Application startup complete>"
)
_OF_PACKAGES = (
    *("package-missing", "companion-mismatch", "dependency-missing", "python-unsupported"),
    *("build-tools-missing", "compiler-mismatch", "not-a-setup-problem"),
)
TRACEBACK_SIGN = "Traceback (most recent call"
_NEAR, _FIRST_JOB = 200, 2**14


class Timeline:
    def __init__(self, log: FlatLog, hits: Hits) -> None:
        self._log = log
        self._tracebacks = hits[TRACEBACK_SIGN][0].places if TRACEBACK_SIGN in hits else ()
        self._started = max((hit.places[-1] for hit in hits.get(STARTED, ())), default=-1)

    def is_before_the_start(self, clue: Clue, place: int) -> bool:
        """The program came up in spite of it. What is wrong with the GPU matters all the same."""
        if place >= self._started or clue.likely[0] not in _OF_PACKAGES:
            return False
        # A model that didn't load leaves None behind, on which the program then trips.
        is_needed = clue.kind.precision >= Kind.FAILURE.precision and not clue.extension
        return not (is_needed and b"'nonetype'" in self._log.lower(self._started, self._started + _FIRST_JOB))

    def was_passed(self, place: int) -> bool:
        """An extension didn't load, and the program went on to fail at something else."""
        index = bisect_left(self._tracebacks, place)
        if index == len(self._tracebacks):
            return False
        return bool(
            _PASSED_OVER.search(
                self._log.lower(place - _NEAR, min(self._tracebacks[index], place + 4 * _NEAR))
            )
        )

    def episode(self, place: int) -> int:
        """Where the chain of tracebacks that holds this place begins. A later one is what ended the run."""
        for _ in range(_LONGEST_CHAIN):
            index = bisect_left(self._tracebacks, place) - 1
            if index < 0 or self._tracebacks[index] < place - _LONGEST_TRACEBACK:
                return -1
            place = self._tracebacks[index]
            if not _CHAINED.search(self._log.lower(place - 120, place)):
                break
        return place
