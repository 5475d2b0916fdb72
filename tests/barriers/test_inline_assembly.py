"""Every asm statement, for both architectures, tells the compiler all that it does."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

pytestmark = pytest.mark.plain_build

ROOT = Path(__file__).parent.parent.parent
ARCHITECTURES = ("x86_64", "aarch64")

STRING = r'"(?:[^"\\]|\\.)*"'
STATEMENT = re.compile(rf'\b(?:__asm__|__asm|asm)\b([\w\s]*)\(((?:{STRING}|[^";])*)\)\s*;')
OPERAND = re.compile(r'(?:\[(\w+)\]\s*)?"([^"]*)"\s*\(')
REFERENCE = re.compile(r"%[a-z]?(?:\[(\w+)\]|(\d+))")

# Instructions: on x86-64, and on AArch64.
FORMS_AN_ADDRESS = (r"(?!lea).*\(%", r".*[ ,]\[")
ORDERS_ACCESSES = (
    r"lock |xchg|[lms]fence",
    r"d[ms]b |isb|lda|stl|[ls][dt]xr|stadd|swp|cas",
)
SETS_FLAGS = (
    r"(lock )?(add|sub|and|x?or|sh[lr]|sar|cmp|test|bt|inc|dec|neg|imul|xadd)",
    r"(c?cm[pn]|tst|adds|subs|ands|negs) ",
)
WRITES_NO_OPERAND = (r"cmp[bwlq]? |test|bt |j|clflush", r"c?cm[pn]|tst|[ct]bn?z|b\.|st(?!l?xr)|dc ")


@dataclass(frozen=True)
class Statement:
    architecture: str
    function: str
    is_volatile: bool
    instructions: list  # with each operand written as %NUMBER
    constraints: list
    output_count: int
    clobbers: str

    def matches(self, patterns, instruction):
        return re.match(patterns[self.architecture == "aarch64"], instruction)

    def has(self, patterns):
        return any(self.matches(patterns, each) for each in self.instructions)

    def operands_with(self, constraint):
        return {at for at, each in enumerate(self.constraints) if re.search(constraint, each)}

    def destination(self, instruction):
        if self.matches(WRITES_NO_OPERAND, instruction):
            return None
        # Last on x86-64. First on AArch64, except in an atomic that takes and returns a value.
        place = r"%(\d+)$" if self.architecture == "x86_64" else r"(?:(?:ldadd|swp).*?, )?%(\d+)"
        found = re.search(place, instruction)
        return found and int(found[1])


def operands_in(instructions):
    return {int(number) for each in instructions for number in re.findall(r"%(\d+)", each)}


def parse(architecture, function, qualifiers, text):
    parts = [""]
    for token in re.findall(rf"{STRING}|.", text, re.DOTALL):
        parts[-1:] = [parts[-1], ""] if token == ":" else [parts[-1] + token]
    template, outputs, inputs, clobbers = [*parts, "", "", ""][:4]
    operands = OPERAND.findall(outputs) + OPERAND.findall(inputs)
    numbers = {name: number for number, (name, _) in enumerate(operands)}
    template = "".join(each[1:-1] for each in re.findall(STRING, template))
    template = REFERENCE.sub(lambda each: f"%{each[2] or numbers.get(each[1], 'label')}", template)
    lines = [re.sub(r"^\d:", "", each).strip() for each in re.split(r"\\n|\\t", template)]
    return Statement(
        architecture,
        function,
        "volatile" in qualifiers or not outputs.strip(),
        [each for each in lines if each and not each.startswith(".")],
        [constraint for _, constraint in operands],
        len(OPERAND.findall(outputs)),
        clobbers,
    )


def statements_in(architecture, source):
    for match in STATEMENT.finditer(source):
        functions = re.findall(r"^\w.*?(\w+)\(", source[: match.start()], re.MULTILINE)
        yield parse(architecture, functions[-1] if functions else "", *match.groups())


def all_statements(architecture):
    """The other architecture's system headers may be missing, so nothing is really included."""
    files = [ROOT / "runtime/geometry.h"]
    for top in "include support queues runtime kernels barriers harness examples".split():
        for file in sorted((ROOT / top).rglob("*.[ch]")):
            is_foreign = file.stem in ARCHITECTURES and file.stem != architecture
            if not is_foreign and re.search(r"\b(__)?asm(__)?\b[\w ]*\(", file.read_text()):
                files.append(file)
    source = re.sub(r"(?m)^#include.*", "", "".join(file.read_text() for file in files))
    expanded = subprocess.run(
        ["cc", "-E", "-P", "-"],
        input=source,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    # A statement outside any function defines whole functions, and has no compiler to tell.
    expanded = expanded.replace('\n__asm__(".pushsection .text', '\n(".pushsection .text')
    statements = list(statements_in(architecture, expanded))
    assert len(statements) == expanded.count("__asm__") > 0
    return statements


def early_clobber_faults(statement):
    """An output that is written while an input is still wanted must not share its register."""
    inputs = set(range(statement.output_count, len(statement.constraints)))
    memory = statement.operands_with("[mQo]")
    constants = statement.operands_with("^i$")
    loops = any(re.search(r"\db$", each) for each in statement.instructions)
    for position, instruction in enumerate(statement.instructions):
        written = statement.destination(instruction)
        if written is None or written in memory:
            continue
        later = operands_in(statement.instructions[0 if loops else position + 1 :])
        if written in inputs:
            yield f"writes its input %{written}"
        elif "&" not in statement.constraints[written] and later & (inputs | memory) - constants:
            yield f"%{written} is not marked early-clobber"


def faults(statement):
    memory = statement.operands_with("[mQo]")
    clobbers_memory = '"memory"' in statement.clobbers
    # A memory operand that no instruction uses is there to declare what is at such an address.
    declares_more = memory - operands_in(statement.instructions)
    if statement.has(FORMS_AN_ADDRESS) and not (clobbers_memory or declares_more):
        yield "touches memory that it does not declare"
    is_card_mark = re.search("card_mark|card_dirty|mark_if", statement.function)
    if (statement.has(ORDERS_ACCESSES) or is_card_mark) and not clobbers_memory:
        yield "lets other accesses move across it"
    if (memory or clobbers_memory) and not statement.is_volatile:
        yield "may be merged or dropped"
    if statement.architecture == "x86_64":
        for written in map(statement.destination, statement.instructions):
            if written in memory and written >= statement.output_count:
                yield f"writes its input %{written}"
    gives_flags = statement.operands_with("@cc")
    if statement.has(SETS_FLAGS) and not ('"cc"' in statement.clobbers or gives_flags):
        yield "changes the flags without saying so"
    yield from early_clobber_faults(statement)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_statement_declares_what_it_does(architecture):
    statements = all_statements(architecture)
    assert [f"{each.function} {fault}" for each in statements for fault in faults(each)] == []


@pytest.mark.parametrize(
    "architecture, statement, fault",
    [
        ("x86_64", '("movb $0, (%0)" : : "r"(p))', "does not declare"),
        ("aarch64", 'volatile("ldr %0, [%2]; %1" : "=r"(v), "+m"(*q) : "r"(p))', "not declare"),
        ("x86_64", 'volatile("lock incq %0" : "+m"(*p) : : "cc")', "move across"),
        ("aarch64", '("dmb ish")', "move across"),
        ("aarch64", '("ldr %0, %1" : "=r"(v) : "m"(*p))', "merged or dropped"),
        ("x86_64", '("movb $0, %0" : : "m"(*p))', "writes its input"),
        ("x86_64", '("mov $9, %[a]" : : [a] "r"(a))', "writes its input"),
        ("aarch64", '("cmp %0, #0" : : "r"(a))', "flags"),
        ("x86_64", r'("mov %1, %0\n\tcmovz %2, %0" : "=r"(v) : "r"(a), "r"(b))', "early-clobber"),
        ("aarch64", r'("mov %0, %1\n\tadd %0, %0, %1" : "=r"(v) : "r"(a))', "early-clobber"),
    ],
)
def test_each_kind_of_omission_is_noticed(architecture, statement, fault):
    (parsed,) = statements_in(architecture, f"__asm__ {statement};")
    (found,) = faults(parsed)
    assert fault in found
