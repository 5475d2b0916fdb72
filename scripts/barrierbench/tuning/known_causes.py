"""Why some assembly is slower than C. Each cause was confirmed on Zen 5 by a build without it, in
which the gap closed. On another processor it names a likely cause, not a proven one."""

import re

# The first pattern that matches the start of a case's name gives its cause.
CAUSES = {
    r"dotnet": "CoreCLR's layout: a taken branch at each filter that a store passes",
    r"go ": "Go's layout: a taken branch over the logging",
    r"(g1|satb|shenandoah)\S* null, marking": "HotSpot's layout: a branch to a stub, and one back",
    r"g1(-jep522)? same-region, marking|boundary old-to-young": (
        "HotSpot's enqueue: an add for the entry's address"
    ),
    r"(g1(-post)?(-jep522)?|card-cond) ": "HotSpot's sequence: an add for the card's address",
    r"boundary array": "the published order of the two tests, which gcc swaps",
    r"v8 |rc-biased null|rc-coalescing array": "gcc's code around the assembly; clang's has no gap",
}


def cause_of(case: str) -> str:
    """Empty if none has been found."""
    return next((cause for pattern, cause in CAUSES.items() if re.match(pattern, case)), "")
