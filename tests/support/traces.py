"""A second reader and a plain writer of traces, written from docs/trace-format.md alone."""

from collections import namedtuple
from dataclasses import dataclass, field

import zstandard

HEADER = b"barrierbench trace 1\n"
KINDS = """field_stores static_stores element_stores unsafe_stores cas_stores exchanges field_loads
static_loads element_loads unsafe_loads copies clones allocations""".split()
STORES, LOADS = KINDS[:6], KINDS[6:10]
FLAGS = ["initialising", "fresh", "constant", "volatile", "failed"]
REGIONS = ["free", "eden", "survivor", "old", "humongous"]

Site = namedtuple("Site", "owner method field line")
Object = namedtuple("Object", "address size slots type region")
Copy = namedtuple("Copy", "source_offset length young old overwritten")
Event = namedtuple("Event", "kind flags thread site holder offset value old copy")


@dataclass
class Epoch:
    window: int
    stores_before: int
    start: int
    regions: dict = field(default_factory=dict)
    events: list = field(default_factory=list)


def frames_of(data):
    rest = data[len(HEADER) :]
    while rest:
        stream = zstandard.ZstdDecompressor().decompressobj()
        yield stream.decompress(rest)
        rest = stream.unused_data


class Trace:
    def __init__(self, path):
        *frames, summary = frames_of(path.read_bytes())
        lines = (line.split("=", 1) for line in summary.decode().splitlines()[1:])
        self.summary = {key: text if key == "runtime" else int(text) for key, text in lines}
        self.records = b"".join(frames)
        self.position, self.windows, self.epochs = 0, 0, []
        while self.position < len(self.records):
            flags, record = divmod(self.number(), 32)
            if record >= 16:
                self.event(KINDS[record - 16], flags)
            else:
                self.declare(record, flags)
        self.events = [event for epoch in self.epochs for event in epoch.events]

    def number(self):
        number = shift = 0
        while True:
            byte = self.records[self.position]
            self.position += 1
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    @staticmethod
    def signed(number):
        return -(number + 1) // 2 if number % 2 else number // 2

    def name(self):
        length = self.number()
        self.position += length
        return self.records[self.position - length : self.position].decode()

    def declare(self, record, flags):
        if record == 1:
            self.windows += 1
            self.stores_before = self.number()
            self.classes, self.sites, self.bases = [], [], [0, 0]
            self.recent, self.remembered = [0] * 16, {}
        elif record == 2:
            self.epochs.append(Epoch(self.windows, self.stores_before, self.number()))
            self.number()
            self.objects = [None]
        elif record == 3:
            first, count, kind = self.number(), self.number(), REGIONS[self.number()]
            self.epochs[-1].regions |= dict.fromkeys(range(first, first + count), kind)
        elif record == 4:
            self.number(), self.number()
            self.classes.append(self.name())
        elif record == 5:
            _, _, line = self.number(), self.number(), self.number()
            last = {"holder": 0, "value": 0, "old": 0, "offset": 0}
            self.sites.append((Site(self.name(), self.name(), self.name(), line), last))
        elif record == 6:
            self.thread = self.number()
        else:
            name, words, slots = self.classes[self.number()], self.number(), self.number()
            start = self.bases[flags] + self.signed(self.number())
            self.bases[flags] = start + words
            index = (8 * start - self.summary["heap_start"]) // self.summary["region_bytes"]
            self.make_recent(len(self.objects))
            self.objects.append(
                Object(8 * start, 8 * words, slots, name, self.epochs[-1].regions[index])
            )

    def make_recent(self, number):
        self.recent.pop(self.recent.index(number) if number in self.recent else -1)
        self.recent.insert(0, number)

    def reference(self, last, role, remembered=None):
        code = self.number()
        if code == 0:
            return 0
        if code == 1:
            number = last[role] if remembered is None else remembered
        else:
            number = self.recent[code - 2] if code < 18 else last[role] + self.signed(code - 18)
        self.make_recent(number)
        last[role] = number
        return number

    def event(self, kind, bits):
        site, last = self.sites[self.number()]
        holder = self.objects[self.reference(last, "holder")]
        offset, value, old, copy = 0, 0, 0, None
        if kind != "allocations":
            last["offset"] += self.signed(self.number())
            offset = 4 * last["offset"]
        entry = (holder.address + offset) // 4 % 2**20
        if kind in ("copies", "clones"):
            value = self.reference(last, "value")
            copy = Copy(4 * self.number(), *(self.number() for _ in range(4)))
        elif kind in STORES:
            value = self.reference(last, "value")
            old = self.reference(last, "old", self.remembered.get(entry, 0))
            self.remembered[entry] = value
        elif kind in LOADS:
            value = self.reference(last, "value", self.remembered.get(entry, 0))
            self.remembered[entry] = value
        flags = {name for place, name in enumerate(FLAGS) if bits >> place & 1}
        value, old = self.objects[value], self.objects[old]
        self.epochs[-1].events.append(
            Event(kind, flags, self.thread, site, holder, offset, value, old, copy)
        )

    def after_warm_up(self, total):
        return self.summary[total] - self.summary[f"warm_up_{total}"]


def encoded(*items):
    data = bytearray()
    for item in items:
        number = len(item.encode()) if isinstance(item, str) else item
        while number >= 128:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
        data += item.encode() if isinstance(item, str) else b""
    return bytes(data)


def compressed(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def difference(number):
    return 2 * number if number >= 0 else -2 * number - 1


class Writer:
    """Regions 0 and 1 are old, and 2 and 3 are eden. It uses none of the ways of saving space."""

    HEAP, REGION = 1 << 32, 1 << 20

    def __init__(self):
        self.records, self.windows = b"", 0

    def add(self, *items):
        self.records += encoded(*items)

    def window(self):
        self.windows += 1
        self.sites, self.base = {}, 0
        self.add(1, 0)
        self.epoch(0)
        self.add(4, 0, 1, "[LThing;")

    def epoch(self, start):
        self.objects = 0
        self.add(2, start, 0, 3, 0, 2, 3, 3, 2, 2, 1, 6, 0)

    def object(self, region, offset, slots=4):
        start, words = (self.HEAP + region * self.REGION + offset) // 8, 2 + (slots + 1) // 2
        self.add(7, 0, words, slots, difference(start - self.base))
        self.base = start + words
        self.objects += 1
        return self.objects

    def event(self, kind, holder, index=0, *operands, flags=(), method="run", copy=()):
        if (method, kind) not in self.sites:
            self.add(5, len(self.sites), KINDS.index(kind), 7, "example.Main", method, "")
            self.sites[method, kind] = [len(self.sites), 0, 0, 0, 0]
        last = self.sites[method, kind]
        self.add(16 + KINDS.index(kind) + 32 * sum(1 << FLAGS.index(f) for f in flags), last[0])
        roles = [holder] if kind == "allocations" else [holder, 4 + index, *operands]
        for role, number in enumerate(roles, 1):
            code = difference(number - last[role])
            self.add(code if role == 2 else 18 + code if number else 0)
            last[role] = number or last[role]
        self.add(*copy)

    def save(self, path, frames=None, **keys):
        frames = b"".join(map(compressed, [self.records] if frames is None else frames))
        summary = {
            "windows": self.windows,
            "window_bytes": len(frames),
            "heap_start": self.HEAP,
            "heap_bytes": 8 * self.REGION,
            "region_bytes": self.REGION,
            "slot_bytes": 4,
            "array_header_bytes": 16,
        } | keys
        text = "summary\n" + "".join(f"{key}={value}\n" for key, value in summary.items())
        path.write_bytes(HEADER + frames + compressed(text.encode()))
        return path


def profile(barrierbench, path):
    return {row["key"]: row["value"] for row in barrierbench.table("profile", path)}


def tiny_trace(path):
    """An old array's first element is given two young objects in turn."""
    writer = Writer()
    writer.window()
    holder, *values = writer.object(0, 0), writer.object(2, 0), writer.object(2, 64)
    for turn in range(4096):
        writer.event("element_stores", holder, 0, values[turn % 2], turn and values[turn % 2 - 1])
    return writer.save(path)
