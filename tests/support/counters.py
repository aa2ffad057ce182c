import sqlite3
import struct
import zlib
from collections import namedtuple

Kernel = namedtuple("Kernel", "ns bytes label source")


def measured_step(build, trace, folder):
    """Each kernel of a step in the middle of the run, with its measured traffic."""
    build.kernmark("export", trace, "--steps=steady", "-o", folder / "export.db")
    query = """
        SELECT end_ns - start_ns, dram_read_bytes + dram_write_bytes, source, program, phase, replace(scope, '/', ' > '), buffer
        FROM operations JOIN kernels ON kernels.id = kernel LEFT JOIN counters ON operation = operations.rowid
          LEFT JOIN labels USING (frame) LEFT JOIN sites ON sites.id = site
        WHERE kind = 'kernel' AND name NOT LIKE 'mem%' AND step = (SELECT max(step) / 2 FROM operations) ORDER BY start_ns"""
    rows = sqlite3.connect(folder / "export.db").execute(query)
    return [Kernel(ns, traffic, " > ".join(filter(None, label)), source) for ns, traffic, source, *label in rows]


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, values):
    packed = b"".join(map(_varint, values))
    return _varint(number << 3 | 2) + _varint(len(packed)) + packed


def write_clock_samples(path, uuid, mhz, interval, count):
    """As docs/internals/recordings.md describes the file. The samples begin at time 0."""
    block = _field(15, [0, *uuid.encode()]) + _field(17, [2 * interval, 0, mhz, 2619, 690_000, 0] * count)
    header = struct.pack("<8sIIqqIIQQQQ", b"KMREC\r\n\n", 3, 1, 0, 0, 0, 1, 80 + len(block), 0, 0, 0)
    path.write_bytes(header + struct.pack("<II", len(block), zlib.crc32(block)) + block)
