"""The classes into which the PTB tokeniser sorts characters, as measured on it one by one.

A text's shape has one stand-in for every letter beyond ASCII, one for every digit, and so on. That
keeps the rules' patterns small, and so quick to compile.
"""

from functools import cache

# Letters of Latin-1, which are free because they all become LETTER.
LETTER, DIGIT, MARK, SPACE = "à", "á", "â", "ã"

# Code points in hexadecimal. Marks count as letters in plain words, but not in compounds.
_MARKS = (
    "2c2-2c5 2d2-2df 2e5-2eb 2ed 2ef-36f 375 378-379 384-385 3f6 483-487 55a-55f 591-5bd 5bf "
    "5c1-5c2 5c4-5c5 5c7 615-61a 64b-65e 670 6d6-6e4 6e7-6ed 6fd-6fe 70f 711 730-74c 7a6-7b0 "
    "7eb-7f3 900-903 93c 93e-94e 951-955 962-963 981-983 9bc 9be-9c4 9c7-9c8 9cb-9cd 9d7 9e2-9e3 "
    "a01-a03 a3c a3e-a4f a81-a83 abc abe-acf b82 bbe-bc2 bc6-bc8 bca-bcd c01-c03 c3e-c56 d3e-d44 "
    "d46-d48 e31 e34-e3a e47-e4e eb1 eb4-ebc ec8-ecd"
)
# The tokeniser deletes the letters and digits that Unicode added after it, and all past U+FFFF.
_UNKNOWN = (
    "37f 528-52f 560 588 5ef 860-88f 8a1 8ad-8c9 978 980 9fc af9 c34 c5a-c5d c80 cdc-cdd d04 "
    "d54-d56 d5f de6-def e86 e89 e8c e8e-e93 e98 ea0 ea8-ea9 eac 13f5-13fd 16f1-16f8 170d 171f "
    "1878 191d-191e 19b0-19c0 19c8-19c9 1b4c 1c80-1cbf 1cf2-1cf3 1cfa 2c2f 2c5f 312e-312f "
    "31bb-31bf 4db6-4dbf 9fcd-9fff a698-a69d a78f a794-a79f a7ab-a7f7 a8fd-a8fe a9e0-a9fe "
    "aa7e-aa7f ab30-abbf 10000-10ffff"
)
_FORMER_LETTERS = "1885-1886"
_SPACES = "2000-200a 3000"

# Each is a token by itself. This is the body of a character class.
SYMBOLS = (
    r"\xa1\xa6-\xa9\xac\xae-\xb4\xb6-\xb9\xbf\xd7\xf7\u037e\u0387\u0589\u05be\u05c0\u05c3\u05c6"
    r"\u05f3\u05f4\u0600-\u0603\u0606-\u060c\u0614\u061b\u061e\u061f\u066a\u066d\u06d4"
    r"\u0700-\u070d\u07f6-\u07f8\u0964\u0965\u0e4f\u1fbd\u2016\u2017\u2020-\u2023\u2030-\u2038"
    r"\u203b\u203e-\u2042\u2044\u207a-\u207e\u208a-\u208e\u2100-\u214f\u2190-\u2bff\u3002\u3012"
    r"\u30fb\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)


def shape(text: str) -> str:
    return text if text.isascii() else "".join(map(_stand_in, text))


@cache
def _stand_in(character: str) -> str:
    if character.isascii() or _among(_UNKNOWN, character):
        return character
    if _among(_MARKS, character):
        return MARK
    if character.isalpha() or _among(_FORMER_LETTERS, character):
        return LETTER
    if character.isdecimal():
        return DIGIT
    return SPACE if _among(_SPACES, character) else character


def _among(table: str, character: str) -> bool:
    return any(ord(character) in span for span in _spans(table))


@cache
def _spans(table: str) -> list[range]:
    bounds = (entry.split("-") for entry in table.split())
    return [range(int(ends[0], 16), int(ends[-1], 16) + 1) for ends in bounds]
