"""An explanation as a short answer to paste in a forum. It also reads well as plain text."""

from collections.abc import Iterable

from gpuready.basics.markdown import fenced, prose
from gpuready.basics.text import tr
from gpuready.features.explain.explanation import Answer, Explanation
from gpuready.model.report import Advice

_LONGEST_QUOTE = 200


def reply(result: Explanation) -> str:
    text = "\n\n".join(paragraphs(result))
    return text + ("\n\n" + in_powershell()) * ("```powershell" in text) + "\n"


def in_powershell() -> str:
    return tr("Type the commands in PowerShell, not the Command Prompt.")


def paragraphs(result: Explanation) -> list[str]:
    shell = {"windows": "powershell", "linux": "sh"}.get(result.mentions.os, "text")
    rivals = result.rivals
    if result.outcome == "page":
        lines = []
    elif not rivals:
        lines = [
            tr("The cause isn't in this part of the log. If there is more above it, please post that too.")
        ]
    else:
        first, *others = rivals
        lead = tr("Most likely: {cause}", cause=first.title) if first.certainty == "likely" else first.title
        lines = [f"**{prose(lead + '.')}**", *_quote(first), prose(first.explanation)]
        lines += [prose(tr("How to tell: {test}", test=first.how_to_tell))] * bool(first.how_to_tell)
        lines += steps(first.advice, shell)
        if others:
            causes = (f"- {prose(f'{answer.title}. {answer.how_to_tell}')}" for answer in others)
            lines += [tr("If that isn't it:"), "\n".join(causes)]
    if also := [answer for answer in result.answers if answer.problem > 1 and answer.severity == "error"]:
        lines += [tr("Also in this log:"), "\n".join(f"- {prose(answer.title + '.')}" for answer in also)]
    if step := result.next_step:
        needs_us = " " + tr("(It needs GPU Ready.)") if step.command.startswith("gpuready") else ""
        lines += [prose(step.title.rstrip(":.") + "." + needs_us), fenced(step.command, shell)]
    return lines


def steps(advice: Iterable[Advice], shell: str) -> list[str]:
    lines = []
    for step in advice:
        admin = " " + tr("(Needs an administrator.)") if step.needs_admin else ""
        lines.append(f"- {prose(step.title)}{admin}" + (f" <{step.url}>" if step.url else ""))
        language = "python" if step.command.startswith(("import ", "from ")) else shell
        lines += [fenced(step.command, language)] if step.command else []
    return lines


def _quote(answer: Answer) -> list[str]:
    texts = [quote.text for quote in answer.quotes[-1:]]
    return [
        fenced(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…") for text in texts
    ]
