import io
import sys

from gpuready.cli import activity
from tests.sandbox import eventually


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_long_work_shows_its_latest_message_as_text_and_gives_the_terminal_back(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(activity, "_QUIET_SECONDS", 0)
    with activity.activity() as say:
        for message in ("[red]one", "two"):
            say(message)
            eventually(lambda message=message: message in terminal.getvalue())
    assert sys.stderr is terminal


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(activity, "_QUIET_SECONDS", 600)
    with activity.activity() as say:
        say("one")
    assert not terminal.getvalue()
