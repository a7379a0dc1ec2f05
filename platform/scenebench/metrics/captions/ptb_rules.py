"""The lexical rules of Stanford's PTBTokenizer 3.4.1, in order of precedence.

Patterns run over the shapes of `characters`. Python takes the first alternative that matches where
the original takes the longest, so alternatives go from long to short or are separate rules.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from .characters import DIGIT, LETTER, MARK, SPACE, SYMBOLS

Rewrite = Callable[[str], str]

SPLIT_WORDS = frozenset(["cannot", "gonna", "gotta", "lemme", "gimme", "wanna"])
_BEFORE_NUMBERS = "ca fig figs prop no nos art pp op"
# These may end a sentence; titles and the like may not.
_FINAL = (
    "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri ala ariz "
    "calif colo conn ct dak fla ga ind kan kans ky md mich minn mo mont neb nev okla penn tenn va "
    "vt wis wisc wyo inc co cos corp ltd plc rt bancorp bhd assn univ intl sys tel est ext sq jr "
    "sr bros blvd rd esq etc al seq bldg"
)
_FINAL_IF_CAPITALISED = "Az Ark Del Ill La Mass Miss Ore Pa Tex Wash"
_TITLES = (
    "mr mrs ms dr drs prof profs sen sens rep reps atty attys lt col gen messrs gov govs adm rev "
    "maj sgt cpl pvt capt st ste ave pres lieut hon brig cmdr comdr pfc spc supt supts det mt ft "
    "adj adv asst assoc ens insp mlle mme msgr sfc vs alex wm jos cie cf treas ph invt elec natl "
    "dept"
)
_OTHERS = f"{_BEFORE_NUMBERS} pty pte ptys ptes ppty ppte pptys pptes mfg mtg"
ABBREVIATIONS = frozenset(f"{_FINAL} {_FINAL_IF_CAPITALISED} {_TITLES} {_OTHERS}".lower().split())
_OPENERS = (
    r"A About According Additionally After An As At But Earlier He Her Here However If In It Last "
    r"Many More Mr\. Ms\. Now Once One Other Our She Since So Some Such That The Their Then There "
    r"These They This We What When While Yet You"
)
_EXTENSIONS = (
    "bat bmp c class cgi cpp dll doc docx exe gif gz h htm html jar java jpeg jpg mov mp3 pdf php "
    "pl png ppt ps py sql tar txt wav x xml zip"
)


def _any_case(words: str) -> str:
    return f"(?i:{words.replace(' ', '|')})"


def _capitalised(words: str) -> str:
    return "(?:" + "|".join(f"{word[0]}(?i:{word[1:]})" for word in words.split()) + ")"


_L, _D = f"A-Za-z{LETTER}", f"0-9{DIGIT}"
_SPACE, _BLANK = f"[ \t\xa0{SPACE}]", f"[ \t\xa0{SPACE}\n\x85]"
_APOSTROPHE = "(?:['’\x92]|(?i:&apos;))"
_LOOSE = "(?:['’\x92`‘\x91‛]|(?i:&apos;))"
_ACCENTED = "&(?i:[aeiou](?:acute|grave|uml));"
_PART = f"(?:[{_L}{MARK}\xad]|{_ACCENTED})(?:[{_L}{_D}{MARK}\xad]|{_ACCENTED})*"
_WORD = f"{_PART}(?:[.!?]{_PART})*"
_CLITIC = f"{_APOSTROPHE}(?i:[smd]|re|ve|ll)"
_NOT = f"[nN]{_LOOSE}[tT]"
_DOTTED = r"[A-Za-z](?:\.[A-Za-z])+"
_NAME = "[A-Za-z][A-Za-z0-9_:.-]*"
_TAG = (
    f"<(?:[!?][A-Za-z-][^>\n]*|/{_NAME}"
    f"|{_NAME}(?: +{_NAME}(?: *= *(?:'[^'\n]*'|\"[^\"\n]*\"))?)* */?) *>"
)
# At least two of Java's characters; one past U+FFFF counts as two.
_ADDRESS_END = r'[^ \t\n"<>|.!?(){},-]|[\U00010000-\U0010ffff])'
_URL = r'(?:[^ \t\n"<>|(){}]+' + _ADDRESS_END
_PATH = r'(?:[^ \t\n"<>|()]+' + _ADDRESS_END
_RUN = f"(?:[dDoOlL]{_LOOSE}[{_L}{_D}])?[{_L}{_D}]+"
_SLASHED = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_EYE = r"[-^x=~<>']"
_MAY_END = (
    rf"(?:(?i:ed\.d|ph\.d)|{_any_case(_FINAL)}|{_capitalised(_FINAL_IF_CAPITALISED)}"
    "|[pP]{1,2}[tT][ye][sS]?)"
)
_COMPOUNDS = (
    rf"[A-Za-z0-9][A-Za-z0-9.,\xad]*+(?:-(?:{_DOTTED}\.|[A-Za-z0-9\xad]+))+",
    f"{_RUN}(?:[-_\u058a\u2010\u2011]{_RUN})*",
    "[A-Z]+(?:(?:(?i:&amp;)|[+&])[A-Z]+)+",
)

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_FRACTIONS = {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
_CURRENCIES = {"¢": "cents", "£": "#", "¤": "$", "\x80": "$", "₠": "$", "€": "$"}
_QUOTES = (
    dict.fromkeys("‘\x91‛‹", "`") | dict.fromkeys("’\x92›", "'")
    | dict.fromkeys("“\x93«", "``") | dict.fromkeys("”\x94»", "''")
)  # fmt: skip


def _replacing(table: dict[str, str]) -> Rewrite:
    def rewrite(token: str) -> str:
        for old, new in table.items():
            token = token.replace(old, new)
        return token

    return rewrite


def _always(token: str) -> Rewrite:
    return lambda _: token


def _ampersands(token: str) -> str:
    return re.sub("(?i)&amp;", "&", token)


def _unhyphenated(token: str) -> str:
    return token.replace("\xad", "") or "-"


_quotes = _replacing({"&apos;": "'"} | _QUOTES)
_glued = _replacing({" ": "\xa0"})
_round_brackets = _replacing({" ": "\xa0", "(": "-lrb-", ")": "-rrb-"})


class Rule(NamedTuple):
    first: str  # a class of characters that holds every start of the token
    token: str
    before: str = ""  # counts towards the length of the match, but is not consumed
    rewrite: Rewrite = str


_A, _ALNUM = "A-Za-z", _L + _D
_W, _Q = f"{_L}{MARK}\xad&", "'’\x92&"
_RULES = (
    Rule("cCfF", r"[cC]\+\+|[cCfF]#"),
    Rule(
        "cCgGlLwW", _any_case("|".join(f"{w[:3]}(?={w[3:]})" for w in SPLIT_WORDS)), "(?i:not|..)"
    ),
    Rule("'", "'[tT]", "(?i:is|was)"),
    Rule("<", _TAG, rewrite=_glued),
    Rule("&\x96\x97–—―", "(?i:&(?:md|mdash|ndash);)|[\x96\x97–—―]", rewrite=_always("--")),
    Rule("&", "(?i:&amp;)", rewrite=_ampersands),
    Rule("&", "&(?i:ht|tl|ur|lr|qc|ql|qr|odq|cdq|#[0-9]+);"),
    # Words, and the words with an apostrophe that are not split.
    Rule(_W, _WORD, _CLITIC, _unhyphenated),
    Rule(f"{_A}\xad", "[A-Za-z\xad]*[A-MO-Za-mo-z]\xad*", _NOT, _unhyphenated),
    Rule(_W, _WORD, rewrite=_unhyphenated),
    Rule(_Q, f"{_APOSTROPHE}(?i:n{_APOSTROPHE}?|em|till?|cause|[2-9]0s)"),
    Rule("lLdDjJoOsS", f"(?i:dunkin|somethin|ol|[ldj]){_APOSTROPHE}"),
    Rule("cCsSlLnNeE", _any_case(r"c'mon s'mores li'l nat'l e'er ev'ry nor'easter cont'd\.?")),
    Rule("oO", f"[oO]{_LOOSE}[oO]"),
    Rule("A-Zn", f"[A-HJ-XZn]{_LOOSE}[{_L}]{{2,}}"),
    Rule(_L, f"[{_L}]+[aeiouyAEIOUY]{_LOOSE}[aeiouA-Z][{_L}]*"),
    Rule("yY", f"[yY]{_APOSTROPHE}", f"[{_L}]"),
    # Addresses.
    Rule("hH", f"(?i:https?)://{_URL}"),
    Rule("wW", rf'(?i:www)\.(?:[^ \t\n"<>|.!?(){{}},]+\.)+[A-Za-z]{{2,4}}(?:/{_PATH})?'),
    Rule("^ ", rf"""(?:[^ \t\n"`'<>|.!?(){{}},-_$]++\.)+(?i:com|net|org|edu)(?:/{_PATH})?"""),
    Rule(
        f"{_A}0-9<&",
        r'(?:<|(?i:&lt;))?[A-Za-z0-9][^ \t\n"<>|(){}\xa0]*@(?:[^ \t\n"<>|(){}.\xa0]+\.)*'
        r'[^ \t\n"<>|(){}.\xa0]+>?',
    ),
    Rule("@#", f"@[A-Za-z_][A-Za-z_0-9]*|#(?:[{_L}{MARK}\xad]|{_ACCENTED})+"),
    Rule(f"{_Q}nN", f"{_CLITIC}|{_NOT}", "[^A-Za-z]", _quotes),
    # Numbers.
    Rule(_D, f"[{_D}]{{1,2}}[-/][{_D}]{{1,2}}[-/][{_D}]{{2,4}}"),
    Rule(
        f"-+.:,\xad\u066b\u066c{_D}",
        f"[-+]?(?:[{_D}]*(?:[.:,\xad\u066b\u066c][{_D}]+)+|[{_D}]+)",
        rewrite=_unhyphenated,
    ),
    Rule("⁺⁻₊₋⁰¹²³⁴-⁹₀-₉", "[⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+)"),
    Rule(_D, rf"(?:[{_D}]{{1,4}}[- \xa0])?[{_D}]{{1,4}}(?:\\?/|⁄)[{_D}]{{1,4}}", rewrite=_glued),
    Rule("¼½¾⅓-⅞", ".", rewrite=_replacing(_FRACTIONS)),
    Rule(
        "-cCpPaAsS",
        rf"(?i:-[lr][rcs]b-|c\.d\.s|pro-|anti-|s&(?:amp;)?(?:p-500|ls)|cap{_APOSTROPHE}n"
        f"|c{_APOSTROPHE}est)",
        rewrite=_ampersands,
    ),
    Rule(f"{_A}0-9", rf"{_SLASHED}(?:\\?/{_SLASHED}){{1,2}}"),
    Rule("A-Z$#", r"[A-Z]*\$|#"),
    Rule("¢£¤¥\x80₠€\u060b฿₤￠￡￥￦", ".", rewrite=_replacing(_CURRENCIES)),
    # Abbreviations, which keep their dot.
    Rule(_A, "[A-Za-z]", rf"\.{_BLANK}+(?:{_capitalised(_OPENERS)}|{_TAG}){_BLANK}"),
    Rule("cCfFpPnNaAoO", rf"{_any_case(_BEFORE_NUMBERS)}\.", f"{_BLANK}?[{_D}]"),
    Rule(_A, rf"{_MAY_END}\.", "(?s:..)"),
    Rule(_A, _MAY_END, r"\.", "{}.".format),  # at the end of the batch the dot is read twice
    Rule(_A, rf"(?:{_DOTTED}|{_any_case(_TITLES)}|[mM][ft][gG]|[A-Za-z])\."),
    Rule(_Q, f"{_APOSTROPHE}[0-9][0-9]", _BLANK),
    Rule(
        f"{_W}{_D}",
        rf"(?:(?:[{_ALNUM}{MARK}\xad]|{_ACCENTED})+\.)+{_any_case(_EXTENSIONS)}",
        f"(?:{_BLANK}|[.?!,])",
    ),
    Rule(_W, rf"{_WORD}\.", "[,;:、]", _unhyphenated),
    Rule(f"{_A}0-9", rf"{_COMPOUNDS[0]}\.", "[,;:、]", _unhyphenated),
    Rule(_ALNUM, rf"{_COMPOUNDS[1]}\.", "[,;:、]"),
    Rule("A-Z", rf"{_COMPOUNDS[2]}\.", "[,;:、]", _ampersands),
    # Telephone numbers.
    Rule(
        "(+0-9",
        r"(?:\([0-9]{2,3}\)[ \xa0]?|\+{0,2}(?:[0-9]{2,4}[- \xa0]){1,2})"
        r"[0-9]{3,4}[- \xa0]?[0-9]{3,5}",
        rewrite=_round_brackets,
    ),
    Rule("+0-9", r"(?:\+{0,2}[0-9]{2,4}\.)?[0-9]{2,4}\.[0-9]{3,4}\.[0-9]{3,5}"),
    # Punctuation and faces.
    Rule('"&', '"|&quot;', rewrite=_always("''")),
    Rule("&", "(?i:&quot;)"),
    Rule("<&", "<|(?i:&lt;)", rewrite=_always("<")),
    Rule(">&", ">|(?i:&gt;)", rewrite=_always(">")),
    Rule("<>:;=", r"[<>]?[:;=][-o*']?[()\[\]{DdPpO\\|@]", "[^A-Za-z0-9]", _round_brackets),
    Rule(
        "-^x=~<>'(",
        rf"{_EYE}_{_EYE}|\({_EYE}[_.]?{_EYE}\)|\([\^x=~<>']-[\^x=~<>'`]\)",
        rewrite=_round_brackets,
    ),
    Rule(r"()\[\]{}", ".", rewrite=_replacing(_BRACKETS)),
    Rule("-", "-+", rewrite=lambda token: token if len(token) > 4 else "--"),
    Rule(".…\x85", r"\.{3,5}|(?:\.[ \xa0]){2,4}\.|[…\x85]", rewrite=_always("...")),
    Rule(r"@#_*\\?!", r"@+|#+|_+|\*+|(?:\\\*){1,3}|[?!]+"),
    Rule(",;:、.=/", "."),
    Rule(f"{_A}0-9", _COMPOUNDS[0], rewrite=_unhyphenated),
    Rule(_ALNUM, _COMPOUNDS[1]),
    Rule("A-Z", _COMPOUNDS[2], rewrite=_ampersands),
    # Quotes, and what is left of the clitics.
    Rule("'", "'", "[A-Za-z][^ \t\n\xa0]"),
    Rule(f"{_Q}nN", f"{_CLITIC}|{_NOT}", rewrite=_quotes),
    Rule(f"{_Q}`‘-‟\x91-\x94‹›«»", f"''|[`‘-‟\x91-\x94‹›«»]{{1,2}}|{_APOSTROPHE}", rewrite=_quotes),
    Rule("<>", "<<|>>"),
    Rule(rf"+%&~^|\\{SYMBOLS}", "."),
    Rule(f" \t\xa0{SPACE}&", f"{_SPACE}+|(?i:&nbsp;)", rewrite=_always("")),
)


@cache
def rules_for(first: str) -> list[tuple[re.Pattern[str], Rewrite]]:
    """The rules that can start with a character, compiled on first use. Group 1 is the token."""
    return [
        (_compiled(f"({rule.token}){rule.before}", re.ASCII), rule.rewrite)
        for rule in _RULES
        if _compiled(f"[{rule.first}]").match(first)
    ]


_compiled = cache(re.compile)
