"""What barriers promise. One that promises less may well cost less, so only equals are ranked."""

from barrierbench.results.labels import listed

# Each word of the column `promises`: what such barriers do, in short and in full.
PROMISES = {
    "snapshot": ("keep a snapshot", "whatever was reachable when a marking began ends up marked"),
    "incremental-update": (
        "update a marking",
        "when a marking ends, no marked object points to an unmarked one",
    ),
    "to-space": ("allow moving", "while objects move, threads see only each one's final copy"),
    "old-to-young": (
        "find old-to-young references",
        "the collector is told of every reference into a younger generation",
    ),
    "cross-region": (
        "find cross-region references",
        "the collector is told of every reference that leaves an old region",
    ),
    "counts": ("count references", "after a collection, each object's count is right"),
    "thread-confined": (
        "forbid threads to share objects",
        "the barrier is sound only for objects that one thread uses",
    ),
}


def promise_text(promises: str) -> str:
    """Follows the word `barriers`."""
    if not promises:
        return "with no recorded promise"
    return "that " + listed([PROMISES.get(word, (word,))[0] for word in promises.split()])


def promise_order(promises: str) -> tuple[int, list[int]]:
    """The fewest promises first, then counting barriers, then the unknown."""
    places = [[*PROMISES, word].index(word) for word in promises.split()]
    is_counting = "counts" in promises.split()
    return len(places) + len(PROMISES) * (is_counting + 2 * (not places)), places
