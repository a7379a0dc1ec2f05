"""Seeded synthetic sentences that crowd the corners of the tokeniser and the metrics."""

import random

_WORDS = (
    "a an c0 the the the of in on is are there it this next to beside near close by front big "
    "large huge dog dogs dog's man men people person geese goose sits sitting sat seated chair "
    "chairs table desk couch sofa evening even added ad better good best boxes box axes glass "
    "running ran runs two 2 couple lot lots many number left side hand right white quokkas quokka"
)
WORDS = _WORDS.split()

_FRAGMENTS = """
    a b B I x n s t d o y U.S. a.m. no No fig etc Etc mr Mr. st St ph.d Mass mass pty mfg The A
    It table Table off-white t-shirt bric-a-brac and/or AT&T cannot gonna Wanna 'tis 'twas c++ F#
    can't won't isn't n't man's 's 'S 're 'll 'n' 'n 'em 'til '90s '57 o'clock l' d' y' ol' ma'am
    O'Neil c'mon cont'd cap'n c'est pro- anti- -lrb- 1 2 12 123 555 2024 12345 1/2 3.5 1,000 10:30
    (555) 2nd jpg txt com www. http:// a@b @you #tag <unk> </s> <a <!x b="c" :) ;-) :D ^_^ (-_-) US$
    &amp; &AMP; &lt; &gt; &quot; &apos; &nbsp; &mdash; &#39; &eacute; . . . , , - - -- ----- ...
    ' ' '' " ` `` ! ? ; : ( ) [ ] { } < > / \\ | ||| _ * + = & % $ # @ ~ ^ ’ ‘ “ ” « „ – — …
    ½ ² € £ ¢ ° × é café İ Ж ß 椅子 ٣ 🙂
"""
FRAGMENTS = [*_FRAGMENTS.split(), *"\t\xa0\xad\u0301\u2009\u200b\u2010\u3000\x00\x1f\x85\x92"]


def odd_strings(seed, count):
    """Fragments that some rule names, run together or spaced at random."""
    rng = random.Random(seed)
    return [
        "".join(
            rng.choice(FRAGMENTS) + rng.choice(["", "", "", " ", " ", ". "])
            for _ in range(rng.randint(0, 6))
        )
        for _ in range(count)
    ]


def repetitive_sentences(seed, count, longest):
    """Few words with many stems, synonyms and paraphrases in common, so that the beam overflows."""
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(0, longest))) for _ in range(count)]
