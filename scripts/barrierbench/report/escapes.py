"""Keeping a user's text as text, in the languages that a report is written in."""

import re

LATEX_SPECIALS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    # The default fonts have other glyphs in these places, or join them with their neighbours.
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be read as options of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    "†": r"\dag{}",
}


def markdown_text(value: object) -> str:
    """Escapes what Markdown, or the HTML that it allows, would act on."""
    text = re.sub(r"[\\`*_\[\]<>|~&$#!@]", r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)])(?= |$)", r"\1\\\2", text)


def fenced(text: str) -> str:
    """As a block of code in Markdown, which no backticks in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def latex_text(text: str) -> str:
    escaped = "".join(LATEX_SPECIALS.get(each, each) for each in " ".join(text.split()))
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)
