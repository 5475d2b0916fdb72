"""How many bytes of code a barrier adds to one store. They come from the two kernels' control flow,
so they include any move or spill that the barrier causes, and need no debugging information."""

from collections.abc import Iterable
from dataclasses import dataclass

from barrierbench.explain.callgrind import Profile
from barrierbench.explain.disassembly import PADDING, Code
from barrierbench.explain.flow import running_loop, steps_in, straight_turn


@dataclass(frozen=True)
class Layout:
    """The addresses of a loop's instructions."""

    inline: frozenset[int]
    out_of_line: frozenset[int]


@dataclass(frozen=True)
class Sizes:
    inline_bytes: float
    out_of_line_bytes: float

    def over(self, baseline: "Sizes") -> "Sizes":
        return Sizes(
            self.inline_bytes - baseline.inline_bytes,
            self.out_of_line_bytes - baseline.out_of_line_bytes,
        )


def unpadded_bytes(code: Code, addresses: Iterable[int]) -> int:
    return sum(code.sizes_bytes[at] for at in addresses if not PADDING.match(code.texts[at]))


def layout_of(code: Code, profile: Profile | None) -> Layout:
    loop = running_loop(code, profile)
    inline = frozenset(straight_turn(code, loop))
    return Layout(inline, loop - inline)


def sizes_per_site(code: Code, layout: Layout, sites_per_step: int) -> Sizes:
    sites = sites_per_step * steps_in(code, layout.inline)
    return Sizes(
        unpadded_bytes(code, layout.inline) / sites,
        unpadded_bytes(code, layout.out_of_line) / sites,
    )
