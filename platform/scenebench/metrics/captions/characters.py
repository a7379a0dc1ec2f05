import unicodedata

LETTER, DIGIT, MARK, SPACE, SYMBOL = "é", "٠", "\u0300", "\u3000", "©"


def shapes(t):
    if t.isascii():
        return t
    return "".join(
        c
        if c.isascii() or c > "\uffff"
        else LETTER
        if c.isalpha()
        else DIGIT
        if c.isdecimal()
        else c
        for c in t
    )
