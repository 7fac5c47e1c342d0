"""A report, set against the last check of the same Python that ended ready."""

from gpuready import last_ready
from gpuready.diagnosis.going_back import with_last_ready
from gpuready.diagnosis.report import Report
from gpuready.snapshot import Snapshot


def set_against_the_past(report: Report) -> Report:
    """Remembers each framework that is ready, and tells a failing check what has changed since."""
    earlier = last_ready_for(report)
    for part in report.parts or (report,):
        if part.verdict == "ready":
            last_ready.remember(part.snapshot)
    return with_last_ready(report, earlier)


def last_ready_for(report: Report) -> Snapshot | None:
    """Of the framework that the root cause is about."""
    if report.verdict != "not-ready":
        return None
    failing = (each for each in report.parts if each.headline == report.headline)
    return last_ready.recall(next(failing, report).snapshot)
