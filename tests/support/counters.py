import sqlite3
import struct
import zlib


def measured_step(build, trace, folder):
    """The duration and the measured traffic of each kernel of a step in the middle of the run."""
    build.kernmark("export", trace, "--steps=steady", "-o", folder / "export.db")
    query = """
        SELECT end_ns - start_ns, dram_read_bytes + dram_write_bytes
        FROM operations JOIN kernels ON kernels.id = kernel LEFT JOIN counters ON operation = operations.rowid
        WHERE kind = 'kernel' AND name NOT LIKE 'mem%' AND step = (SELECT max(step) / 2 FROM operations) ORDER BY start_ns"""
    return sqlite3.connect(folder / "export.db").execute(query).fetchall()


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
