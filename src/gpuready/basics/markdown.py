"""Markdown in which a machine's words can't become markup."""

import re

from gpuready.basics.text import printable

# Markup, and whatever a forum would turn into a link, a mention or a formula.
_COULD_BE_MARKUP = re.compile(r"[\\`*_\[\]<>#@|~$&{}/^]|\w\.[^\W\d]{2}|:\S")
# Between spaces, so that its span touches no other.
_QUOTED = re.compile(r"(?<!\S)“([^“”]+)”(?=[.,;:]?(?: |$))")


def fenced(text: str, language: str = "text") -> str:
    # Some chat programs end a block at any three backticks, however long its fence.
    body = re.sub("`{3,}", lambda found: "\u02cb" * len(found[0]), printable(text))
    return f"```{language}\n{body}\n```"


def prose(text: str) -> str:
    """One line that reads well as plain text too: paths and the like go in code spans, not behind escapes."""
    parts = _QUOTED.split(" ".join(printable(text).replace("`", "'").split()))
    # What is quoted is there to be copied, so it is one span.
    return "".join(
        _spanned(part) if index % 2 == 0 else f"`{part}`" if _COULD_BE_MARKUP.search(part) else f"“{part}”"
        for index, part in enumerate(parts)
    )


def _spanned(text: str) -> str:
    words = text.split(" ")
    spans: list[list[int]] = []
    for index, word in enumerate(words):
        if _COULD_BE_MARKUP.search(word):
            # C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA is one path.
            goes_on = spans and index - spans[-1][1] < 4 and re.match(r"[\w()-]+[\\/]", word)
            if spans and (goes_on or index == spans[-1][1] + 1):
                spans[-1][1] = index
            else:
                spans.append([index, index])
    for first, last in spans:
        inside = words[last].rstrip(".,;:" if "(" in " ".join(words[first : last + 1]) else ".,;:)")
        words[last] = f"{inside}`{words[last][len(inside) :]}"
        words[first] = "`" + words[first]
    return " ".join(words)
