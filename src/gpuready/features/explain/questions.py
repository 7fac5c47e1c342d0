"""A question in plain words, and the page that answers it."""

import re

import msgspec

from gpuready.basics.resources import RESOURCES
from gpuready.basics.text import tr
from gpuready.features.explain import advice
from gpuready.features.explain.clues import Clue, Kind
from gpuready.features.explain.explanation import Answer, Explanation
from gpuready.features.explain.reading import Reading
from gpuready.model.report import Advice

_LONGEST = 400
_SPOKEN = re.compile(
    r"\?|^\W*(why|how|is|are|does|do|which|what|can)\b|\b(i|my|i'm)\b|\b(slow|slower|sluggish)\b"
    r"|half the speed"
)
_PRINTED = re.compile(r"error|exception|traceback|warning|\w[\\/]\w+[\\/]|\w\(\)|\w_\w|\.(dll|so)\b|it/s")


class _Question(msgspec.Struct, forbid_unknown_fields=True):
    words: list[str]
    page: str
    headline: str
    meaning: str
    command: str
    # The usual causes, whose pages say more.
    codes: list[str] = []


def or_page(reading: Reading, result: Explanation) -> Explanation:
    """For text that a person typed. A known message in it is explained as any other."""
    text = reading.text[: _LONGEST + 1].lower()
    if len(text) > _LONGEST or not _SPOKEN.search(text) or _PRINTED.search(text):
        return result
    if any(
        problem.clue.kind.precision > Kind.GUESS.precision or problem.clue.kind is Kind.HARMLESS
        for problem in reading.problems(result.mentions)
    ):
        return result
    table = msgspec.toml.decode((RESOURCES / "questions.toml").read_bytes(), type=dict[str, list[_Question]])
    fitting = (row for row in table["question"] if all(re.search(words, text) for words in row.words))
    if not (question := next(fitting, None)):
        return result
    said, clue = result.mentions, Clue(Kind.WARNING, " ".join(question.codes), "")
    answers = tuple(
        Answer(
            code,
            "note",
            "possible",
            advice.title(code, clue, said),
            "",
            (),
            advice.what_to_do(code, clue, said),
            advice.how_to_tell(code, clue, said),
        )
        for code in question.codes
    )
    step = Advice(tr(question.meaning), question.command)
    return Explanation("page", tr(question.headline), answers, said, next_step=step, page=question.page)
