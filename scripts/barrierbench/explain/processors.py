"""Which processor's model llvm-mca really used. It accepts many names for which it has none, and
then borrows another's without a word. Only the names of the execution units show it."""

import re

# By the start of a unit's name: the processor that the model describes, then others with its core.
MODELS = {
    "SB": "sandybridge corei7-avx ivybridge core-avx-i",
    "HW": "haswell core-avx2",
    "BW": "broadwell",
    "SKL": "skylake",
    "SKX": "skylake-avx512 skx cascadelake cooperlake",
    "ICX": "icelake-server icelake-client tigerlake rocketlake",
    "ADLP": "alderlake raptorlake",
    "SPR": "sapphirerapids emeraldrapids",
    "Atom": "bonnell atom",
    "SLM": "silvermont slm",
    "JALU": "btver2",
    "Pd": "bdver2",
    "ZnAGU": "znver1",
    "Zn2": "znver2",
    "Zn3": "znver3",
    "Zn4": "znver4",
    "A53Unit": "cortex-a53",
    "CortexA55Unit": "cortex-a55",
    "CortexA510Unit": "cortex-a510",
    "A57Unit": "cortex-a57",
    "N1Unit": "neoverse-n1",
    "N2Unit": "neoverse-n2",
    "V1Unit": "neoverse-v1",
    "V2Unit": "neoverse-v2",
    "Ampere1Unit": "ampere1",
    "Ampere1BUnit": "ampere1b",
    "A64FX": "a64fx",
    "CyUnit": "cyclone apple-a7",
    "Falkor": "falkor",
    "THXT8X": "thunderx thunderxt81 thunderxt83 thunderxt88",
    "THX2T99": "thunderx2t99",
    "THX3T110": "thunderx3t110",
    "TSV110": "tsv110",
}


def unit_names(report: str) -> list[str]:
    return re.findall(r"^\[[\d.]+\] +- (\S+)", report, re.MULTILINE)


def real_processor(asked: str, report: str) -> tuple[str, str]:
    """The processor whose model made the report, and a caution unless it is the one asked for."""
    unit = next(iter(unit_names(report)), "")
    names = next((each for start, each in MODELS.items() if unit.startswith(start)), "").split()
    if not names:
        return asked, f"its model has the unit {unit}, and may be borrowed from another processor"
    if asked in names:
        return asked, ""
    return names[0], (
        f"this llvm-mca has no model of {asked}, and uses that of {names[0]}; "
        "a newer one, named by LLVM_MCA, may have it"
    )
