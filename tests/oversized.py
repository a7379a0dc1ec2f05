"""Input past each limit. A test bounds the memory of its refusal, and a benchmark times it."""

import json
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.generated import write_scans
from tests.store.keep_release import FOLDER

REGION = json.dumps({"box": [0, 0, 0, 1, 1, 1], "score": 0.5, "caption": "a chair"})


class Case(NamedTuple):
    name: str  # of the file
    write: Callable[[Path], object]
    command: str
    message: str

    def arguments(self, path: Path, home: Path) -> list[str]:
        return [word.format(file=path, home=home) for word in self.command.split()]


def furnish(home: Path, scans: int) -> None:
    """Make it a store with the trained runs that the commands name, and a root of ScanRefer."""
    write_scans(home, scans)
    shutil.unpack_archive(max(FOLDER.iterdir()), home, filter="data")


def _text(make):
    return lambda path: path.write_text(make())


def _zip(start, filler, megabytes):
    def write(path):
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("p.json", "w") as member,
        ):
            member.write(start)
            for _ in range(megabytes):
                member.write(filler * (10**6 // len(filler)))

    return write


def _png(path, side=12_000):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(side * (side // 8 + 1)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND"))))


def _ply(path, count=50_000_001):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{axes}end_header\n"
    with path.open("wb") as file:
        file.truncate(file.write(header.encode()) + 12 * count)  # sparse


def _config(make, message="at most 10,000 values and 1 MB"):
    return Case("c.yaml", _text(make), "submit more {file}", message)


def _predictions(write, message):
    return Case("p.json", write, "score scanrefer {file} --root {home}", message)


def _nested(form):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{i + 1}: &a{i + 1} {form % (f'*a{i},' * 9)}\n" for i in range(30)
    )


CASES = {
    "a scan of over 50 million points": Case(
        "s.ply", _ply, "caption scans {file}", "limit of 50,000,000"
    ),
    "an image of 144 megapixels": Case(
        "i.png", _png, "caption images {file}", "limit of 100 megapixels"
    ),
    "a scene of 10,001 predictions": _predictions(
        _text(lambda: f'{{"s": [{",".join([REGION] * 10_001)}]}}'), "limit is 10,000 a scene"
    ),
    "a scene of a million predictions": _predictions(
        _text(lambda: f'{{"s": [{",".join([REGION] * 10**6)}]}}'), "limit is 10,000 a scene"
    ),
    "a caption of 5 million words": _predictions(
        _text(lambda: f'{{"s": [{REGION.replace("a chair", "ab " * 5_000_000)}]}}'), "1,000 words"
    ),
    "a zip bomb": _predictions(_zip(b"", b" ", 100), "limit of 100 times"),
    "a small zip of empty lists": _predictions(_zip(b'{"s": [', b"[],", 16), "over the limit"),
    "a small zip of empty objects": _predictions(_zip(b'{"s": [', b"{},", 16), "over the limit"),
    "a config of over 1 MB": _config(lambda: "#" * 1_000_001, "at most 1 MB"),
    "a config of 490,000 values": _config(lambda: f"a: [{'1,' * 490_000}]"),
    "a config nested 490,000 deep": _config(lambda: "a: " + "[" * 490_000, "nested too deeply"),
    "a YAML alias bomb": _config(lambda: _nested("[%s]")),
    "a YAML merge bomb": _config(lambda: _nested("{<<: [%s]}")),
    "9,000 aliases of a long text": _config(lambda: f"a: &a {'x' * 10**5}\nb: [{'*a,' * 9000}]"),
}
