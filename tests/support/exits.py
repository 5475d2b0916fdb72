"""The exits that a barrier's source names, beside those that its rows show.

A barrier's exits are those of every function that its fast paths lead to, slow paths included.
They are found by following names through the C, which clang-format keeps regular enough for that.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
FOLDERS = ("queues", "runtime", "kernels", "barriers")

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
INCLUDE = re.compile(r'^#include (?:"|<(?=barrierbench))(.+)[">]', re.MULTILINE)
FUNCTION = re.compile(r"^(\w[^;{}=\n]*?\n?)(\w+)\([^;{}]*\) \{$(.*?)^\}", re.MULTILINE | re.DOTALL)
MACRO = re.compile(r"^#define (\w+)((?:.*\\\n)*.*)", re.MULTILINE)
PATHS = re.compile(r"struct bb_fast_paths (\w+) =\s+\{(.*?)\};", re.DOTALL)
STEPS = re.compile(r"struct bb_count_steps (\w+) =\s+\{(.*?)\};", re.DOTALL)
# The macros that make or list a barrier's hooks. Each may use those after it.
HOOK_MACROS = (
    "BB_DEFINE_COUNTED_HOOKS",
    "BB_DEFINE_FREEING",
    "BB_COUNTED_HOOKS_WITH_MOVES",
    "BB_COUNTED_HOOKS",
    "BB_COUNTED_LOCAL_HOOKS",
    "BB_DEFINE_POST_BARRIER",
    "BB_WRITE_HOOKS",
)
BARRIER = re.compile(r'^BB_DEFINE_BARRIER\(\s*\w+,\s*(\w+),[^;]*?\.name = "(.+?)"', re.MULTILINE)
# Not a member, a tag or a string. The second group says that it is called.
NAME = re.compile(r'"[^"]*"|(?:\.|->|struct )\w+|(\w+)(\(?)')
COUNTED_EXIT = re.compile(r"bb_(?:count|tally)_exit\([^;]*;")


@dataclass(frozen=True)
class Function:
    file: Path  # the one that is compiled, whose static functions the body can name
    position: int
    body: str


def exits(row):
    """A row's exits, and how often an operation takes each."""
    return {name: float(rate) for name, rate in (pair.split("=") for pair in row["exits"].split())}


def named_exits(text):
    return {name for call in COUNTED_EXIT.findall(text) for name in re.findall('"(.+?)"', call)}


def sources(pattern):
    return sorted(file for folder in FOLDERS for file in (ROOT / folder).rglob(pattern))


def header(name):
    public = ROOT / "include" / name
    return public if public.exists() else ROOT / name


def with_hook_macro_expanded(text, macro):
    """The functions that it defines then look like any others, and call their steps by name."""
    definition = re.search(rf"^#define {macro}\((.*?)\)((?:.*\\\n)*.*)", text, re.MULTILINE)
    if not definition:
        return text
    body = dedent(re.sub(r" *\\\n", "\n", definition[2]))

    def expand(call):
        values = dict(zip(definition[1].split(", "), call[1].split(", "), strict=True))
        steps = dict(STEPS.findall(text))[values["steps"]] if "steps" in values else ""
        values |= {f"{step}_step": name for step, name in re.findall(r"\.(\w+) = (\w+)", steps)}
        return re.sub(r"\w+", lambda word: values.get(word[0], word[0]), body).replace("##", "")

    return re.sub(rf"\b{macro}\((.*?)\)", expand, text.replace(definition[0], ""))


@cache
def with_headers(file):
    included = set()

    def expand(path):
        if path in included:
            return ""
        included.add(path)
        text = COMMENT.sub("", path.read_text())
        return INCLUDE.sub(lambda match: expand(header(match[1])), text)

    return reduce(with_hook_macro_expanded, HOOK_MACROS, expand(file))


@cache
def functions():
    """By (file, name), and by (None, name) too if other files can call it. Macros are included."""
    found = {}
    for file in sources("*.c"):
        for match in MACRO.finditer(with_headers(file)):
            found[file, match[1]] = Function(file, len(match.string), match[2])
        for match in FUNCTION.finditer(with_headers(file)):
            found[file, match[2]] = Function(file, match.start(), match[3])
            if not re.search("static|BB_INLINE", match[1]):
                found[None, match[2]] = found[file, match[2]]
    return found


def sites_from(start):
    """Each exit that `start` leads to, with the body of the function that counts it."""
    reached, pending = {start}, [start]
    while pending:
        caller = pending.pop()
        for name, is_called in NAME.findall(caller.body):
            callee = functions().get((caller.file, name)) or functions().get((None, name))
            if not callee or callee in reached:
                continue
            # A header's variable may have the name of a function that is defined after it.
            comes_later = callee.file == caller.file and callee.position > caller.position
            if is_called or not comes_later:
                reached.add(callee)
                pending.append(callee)
    return {(each.body, name) for each in reached for name in named_exits(each.body)}


def with_macros_expanded(file, initialiser):
    def expand(match):
        macro = functions().get((file, match[0]))
        return with_macros_expanded(file, macro.body) if macro else match[0]

    return re.sub(r"\b[A-Z_]+\b", expand, initialiser)


def exits_of_paths(file, initialiser):
    sites = defaultdict(set)
    for member, name in re.findall(r"\.(\w+) = \(?(\w+)", with_macros_expanded(file, initialiser)):
        for site in sites_from(Function(file, len(with_headers(file)), name)):
            sites[site].add("copy" if member.startswith("copy") else "store")
    return {(name, kinds.pop() if len(kinds) == 1 else "any") for (_, name), kinds in sites.items()}


@cache
def declared_exits():
    """By barrier, a set of (exit, kind). The kind says which fast paths lead to the place that
    counts it: only the `copy`, only a `store` or another step of a program, or `any`."""
    return {
        name: exits_of_paths(file, dict(PATHS.findall(with_headers(file)))[paths])
        for file in sources("*.c")
        for paths, name in BARRIER.findall(with_headers(file))
    }


def workload_exits():
    """Those that the kernels count themselves, whatever the barrier."""
    return set().union(*(named_exits(file.read_text()) for file in ROOT.glob("kernels/*.h")))


def unreached_exits(barrier, rows):
    """The barrier's exits that none of its rows shows. One that only its copy leads to must be
    shown by a workload that copies, and is returned as "NAME in a copy"."""
    shown = {
        (name, kind)
        for row in rows
        if row["barrier"] == barrier
        for name, rate in exits(row).items()
        for kind in ("any", "copy" if row["copy_length"] else "store")
        if rate > 0
    }
    declared = declared_exits()[barrier]
    unknown = {name for name, _ in shown} - {name for name, _ in declared} - workload_exits()
    assert not unknown, f"{barrier} took {unknown}, which the search of its source missed"
    return {name + " in a copy" * (kind == "copy") for name, kind in declared - shown}
