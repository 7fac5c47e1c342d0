"""A line that says what is going on, shown only to a person at a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from gpuready.text import tr


@contextlib.contextmanager
def activity() -> Iterator[Callable[[str], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda message: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(tr("Starting"), spinner="line") as status:
        yield lambda message: status.update(Text(message))
