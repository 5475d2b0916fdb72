"""Why some assembly is slower than C. Each cause was confirmed on Zen 5, in a build by gcc 12, by
taking it away and seeing the gap close. Anywhere else it is only likely, so its text says that."""

import re

HOTSPOT = r"(satb(-jdk8)?|g1(-post)?(-jep522)?|card-cond|shenandoah(-gen)?)"

# The first pattern that matches the start of a case's name gives its cause.
CAUSES = {
    r"dotnet(-byte)? ": "CoreCLR's layout, a taken branch at each filter passed",
    r"go ": "Go's layout, a taken branch over the logging",
    rf"({HOTSPOT}|satb-branchless) null, marking": "HotSpot's layout, a branch to a stub and back",
    r"g1(-jep522)? same-region, marking|boundary old-to-young": (
        "HotSpot's enqueue, an add for the entry's address"
    ),
    r"(g1(-post)?(-jep522)?|card-cond) ": "HotSpot's sequence, an add for the card's address",
    r"boundary array": "the published order of the two tests, which gcc swaps",
    r"v8 |rc-biased null|rc-coalescing array": "the compiler's own code around the assembly",
}


def cause_of(case: str) -> str:
    """Empty if none has been found."""
    causes = (cause for pattern, cause in CAUSES.items() if re.match(pattern, case))
    return next((f"on Zen 5 with gcc 12, {cause}" for cause in causes), "")
