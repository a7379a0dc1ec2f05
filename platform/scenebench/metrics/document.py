"""The JSON in a predictions file or in its zip archive."""

import json
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from scenebench.errors import InputError

MAX_BYTES = 1 << 30
# Indented predictions shrink about tenfold. A small file may shrink as much as it likes.
MAX_INFLATION = 100
_SMALL = 1 << 24

_SCENE_START = re.compile(r'"([^"\\]*)"\s*:\s*(?:\{\s*"regions"\s*:\s*)?\[\s*\{')
_NEXT_PREDICTION = re.compile(r"\}\s*,\s*\{")


def load_document(path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            first, second, *_ = (index for index, (name, _) in enumerate(pairs) if name == key)
            raise InputError(
                f"{path}: {key!r} appears twice in one object, at index {first} and {second}. "
                "Give each scene and each field once."
            )
        return members

    try:
        return json.loads(_content(path).decode("utf-8-sig"), object_pairs_hook=unique)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a predictions file.") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}, byte {error.start}: not UTF-8 text. Give JSON in UTF-8, or a .zip of it."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}{_near(error)}: not valid JSON "
            f"({error.msg}). If the file was cut short, write or copy it again."
        ) from None
    except RecursionError, ValueError:
        raise InputError(
            f"{path}: nested too deeply, or a number is too long. Name a predictions file."
        ) from None


def _near(error: json.JSONDecodeError) -> str:
    """The last prediction that began before the error. Most files are one long line."""
    if not (scenes := list(_SCENE_START.finditer(error.doc, 0, error.pos))):
        return ""
    index = len(_NEXT_PREDICTION.findall(error.doc, scenes[-1].end(), error.pos))
    return f", near scene {scenes[-1][1]!r}, index {index}"


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        if file.peek(2).startswith(b"PK"):
            return _unzip(path)
        _check_size(path, path.stat().st_size)
        return file.read()


def _unzip(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".json")
                and not PurePosixPath(member.filename).name.startswith(".")  # macOS adds these
            ]
            if len(members) != 1:
                raise InputError(f"{path}: holds {len(members)} .json files. Zip exactly one.")
            member, size = members[0], members[0].file_size
            _check_size(path, size)
            if size > max(_SMALL, MAX_INFLATION * path.stat().st_size):
                raise InputError(
                    f"{path}: unpacks to {size:,} bytes, over the limit of {MAX_INFLATION} times "
                    "its size. If you trust it, unzip it and name the .json file."
                )
            # Only these two stop at the size asked for, whatever the header claims.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError("an unusual compression method")
            with archive.open(member) as file:
                return file.read(size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path}: cannot be unzipped ({error}). If it was cut short, copy it again; "
            "otherwise name the .json file itself."
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: {size:,} bytes of JSON, and the limit is 1 GiB. Keep fewer predictions."
        )
