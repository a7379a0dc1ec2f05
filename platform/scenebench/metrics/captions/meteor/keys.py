"""What METEOR compares in place of words: Java's hash codes, so "an" and "c0" are one word."""

from functools import lru_cache


def word_key(word: str) -> int:
    key = 0
    # The normaliser sets a character beyond U+FFFF apart as a word, and Java sees two units.
    for unit in memoryview(word.encode("utf-16", "surrogatepass")).cast("H")[1:]:
        key = (31 * key + unit) & 0xFFFFFFFF
    return key


@lru_cache(maxsize=1 << 14)
def stem_key(word: str) -> int:
    # Not the package's factory, which prefers PyStemmer and so a later algorithm.
    from snowballstemmer.english_stemmer import EnglishStemmer

    return word_key(EnglishStemmer().stemWord(word))
