"""Visual Genome's image ids, which files give as numbers or as text."""

import re

from scenebench.errors import InputError

# It becomes a file's name. A spreadsheet may have made 7 into 7.0, and a listing into 7.jpg.
_ID = re.compile(r"(\w[\w.-]{0,127}?)(?:\.0+|\.jpg)?", re.IGNORECASE)


def image_id(value: object, where: str) -> str:
    match = isinstance(value, int | float | str) and _ID.fullmatch(str(value).strip())
    if not match:
        raise InputError(f"{where}: {value!r:.60} is no image id. Write one such as 2317429.")
    return match[1]
