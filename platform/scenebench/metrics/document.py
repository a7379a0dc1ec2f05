"""The JSON in a predictions file or in its zip archive, read a scene at a time."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from scenebench.data.json_stream import (
    JsonStream,
    MalformedError,
    RepeatedKeyError,
    TooLargeError,
    unique,
)
from scenebench.errors import InputError

MAX_PREDICTIONS = 10_000  # a scene
MAX_BYTES = 1 << 30
# Indented predictions shrink about tenfold. A small file may shrink as much as it likes.
MAX_INFLATION = 100
_SMALL = 1 << 24

_NEXT_PREDICTION = re.compile(r"\}\s*,\s*\{")


def read_members(path: Path, expected: str, streamed: str = "") -> Iterator[tuple[str, Any]]:
    """The keys and values of the file's object. A list under `streamed` comes item by item."""
    key = None
    try:
        with _open(path) as content, io.TextIOWrapper(content, encoding="utf-8-sig") as text:
            stream = JsonStream(text, unique)
            if stream.peek() != "{":
                if stream.peek() != "[":
                    stream.value()  # says what is wrong with text that is no JSON at all
                raise InputError(f"{path}: expected {expected}.")
            for key in stream.keys():  # noqa: SIM118 (it is no dict)
                if streamed and key == streamed and stream.peek() == "[":
                    yield from ((key, item) for item in stream.items())
                else:
                    yield key, stream.value()
            stream.end()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Name a predictions file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Give JSON in UTF-8, or a .zip of it.") from None
    except MalformedError as error:
        # Most files are one long line.
        near = "" if key is None else f", near scene {key!r}"
        if error.before:
            near += f", index {len(_NEXT_PREDICTION.findall(error.before))}" if near else ""
        raise InputError(
            f"{path}, line {error.line}, column {error.column}{near}: not valid JSON "
            f"({error.cause}). If the file was cut short, write or copy it again."
        ) from None
    except RepeatedKeyError as error:
        raise InputError(f"{path}: {error}. Give each scene and each field once.") from None
    except TooLargeError as error:
        raise InputError(
            f"{path}, scene {key!r}, {error}. Keep its most confident predictions: the limit is "
            f"{MAX_PREDICTIONS:,} a scene."
        ) from None
    except RecursionError, ValueError:
        raise InputError(
            f"{path}: nested too deeply, or a number is too long. Name a predictions file."
        ) from None


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"PK"):
            _check_size(path, path.stat().st_size)
            yield file
            return
        try:
            with zipfile.ZipFile(file) as archive, archive.open(_member(path, archive)) as member:
                yield member
        except RecursionError:  # the JSON's fault, though it is a RuntimeError
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{path}: cannot be unzipped ({error}). If it was cut short, copy it again; "
                "otherwise name the .json file itself."
            ) from None


def _member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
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
    return member


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: {size:,} bytes of JSON, and the limit is 1 GiB. Keep fewer predictions."
        )
