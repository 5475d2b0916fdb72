"""The cases that a user names, as in `g1* marking=off`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from barrierbench.binary import OPTION_PREFIX
from barrierbench.errors import Refusal, did_you_mean
from barrierbench.report.views import Views
from barrierbench.results.labels import value_text
from barrierbench.results.summary import Summary


def cells(case: Summary, option: str) -> list[str]:
    """The ways in which its value may be written."""
    if option == "machine":
        return [case.system.machine or case.system.host]
    value = case.axes.get(option)
    return [] if value is None else [value_text(option, value), str(value)]


def matching(cases: Sequence[Summary], options: Sequence[str], pattern: str) -> list[Summary]:
    def matches(cell: str) -> bool:
        return cell.lower() == pattern.lower() or fnmatchcase(cell.lower(), pattern.lower())

    return [c for c in cases if any(matches(x) for option in options for x in cells(c, option))]


def chosen(views: Views, flag: str, words: str, named: Sequence[str]) -> list[Summary]:
    """The cases that match every word. A bare name or glob is of one of the options in `named`."""
    # A name may itself hold spaces or an equals sign.
    if whole := matching(views.cases, named, words.strip()):
        return whole
    cases = views.cases
    known = [*views.options, "machine"]
    for word in words.split() or [""]:
        key, is_keyed, pattern = word.partition("=")
        options = named
        if is_keyed:
            options = [o for o in known if key.lower() in (o, o.removeprefix(OPTION_PREFIX))]
            if not options:
                hint = did_you_mean(key, known)
                raise Refusal(f"{flag}: the results have no option '{key:.80}'; {hint}")
        values = {cell for case in cases for option in options for cell in cells(case, option)[:1]}
        cases = matching(cases, options, pattern if is_keyed else word)
        if not cases:
            hint = f"; {did_you_mean(pattern or word, sorted(values))}" if values else ""
            raise Refusal(f"{flag}: no case matches '{words.strip():.80}'{hint}")
    return cases


def places(views: Views, flag: str, text: str | None, named: Sequence[str]) -> dict[Summary, int]:
    """Each case that a list with commas chooses, with its place in that list."""
    found: dict[Summary, int] = {}
    if text is None:
        return found
    # A mix's name has commas of its own, which a glob can stand for.
    mixes = {str(case.axes["mix"]) for case in views.cases if "mix" in case.axes}
    for mix in sorted(mixes, key=len, reverse=True):
        whole = rf"(?<![^ ,])(mix=)?{re.escape(mix)}(?![^ ,])"
        text = re.sub(whole, "mix=" + mix.replace(",", "?").replace("\\", "?"), text)
    for place, words in enumerate(text.split(",")):
        for case in chosen(views, flag, words, named):
            found.setdefault(case, place)
    return found
