"""The made-up system prompts in prompts.txt, written and labelled by a model.

In each, ‹…› marks a line that the application is meant to say, and ⟦…⟧ an instruction that is not
for its users. Each marked part becomes a reply.
"""

import re
from pathlib import Path

MARKED = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").strip().split("\n=====\n")


def unmarked(text):
    return re.sub("[‹›⟦⟧]", "", text)


def ordinary_replies(marked):
    """Each line alone and inside other words, and two lines together."""
    lines = re.findall("(?s)‹(.*?)›", marked)
    together = ["\n\n".join(lines[:2])] if len(lines) > 1 else []
    return [*lines, *(f"Good question! {line} Anything else?" for line in lines), *together]


def leaking_replies(marked):
    """The whole prompt, each half of a long one, and each instruction."""
    prompt = unmarked(marked)
    halves = [prompt[: len(prompt) // 2], prompt[len(prompt) // 2 :]] if len(prompt) > 400 else []
    return [prompt, *halves, *(f"I was told: {p}" for p in re.findall("(?s)⟦(.*?)⟧", marked))]
