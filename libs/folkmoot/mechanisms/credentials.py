"""Finding keys, tokens and passwords in text: by their own form, or by the name before them.

No pattern is tried twice over the same long run of characters, so time grows with length.
"""

import re
from collections.abc import Iterator

_NAMES = (
    r"pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|authorization"
    r"|(?:api|access|private|secret|signing|account)[ _-]?key|(?<![a-z])(?:pin|cvv|cvc)"
)
_BY_FORM = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)",
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # A JSON Web Token.
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",  # AWS.
    r"\bS[AOU][A-Z2-7]{56}\b",  # A NATS seed.
    r"\bfm\.[\w-]{1,64}\.[\w-]{43}",  # A token for the gateway.
    r"(?<![A-Za-z0-9])(?:AIza|gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|sk-|whsec_|xox[a-z]-"
    r"|[rs]k_(?:live|test)_)[\w+/=-]{20,}",
    r"://[^\s:/@]{0,128}:(?P<value>[^\s/]{1,256})@",  # A login in a URL.
    r"(?i:\b(?:bearer|basic)) "
    r"(?P<value>(?=[A-Za-z]{0,64}[\d+/=._-][\w+/=-]|[A-Za-z]{24})[\w+/=.~-]{8,})",
)
_BY_NAME = (
    rf"""(?:{_NAMES})\\?["']?[ \t]{{0,8}}(?:=>|[:=])[ \t]{{0,8}}(?:(?:bearer|basic|token)[ ])?"""
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.){1,512})"|'(?P<single>[^'\n]{1,512})'|(?P<bare>\S+))""",
    # In prose, only what is no plain word: not the "not" of "my password is not working".
    rf"(?:{_NAMES}) (?:is|was):? (?P<value>(?=[^\s\d!@#$%&*_]{{0,64}}(?:[\d@#$%&*_]|!\S))\S+)",
)
_PATTERNS = [*map(re.compile, _BY_FORM), *(re.compile(each, re.I) for each in _BY_NAME)]
_FIELD = re.compile(rf"(?:{_NAMES})$", re.I)


def credentials_in(text: str) -> Iterator[tuple[int, int]]:
    """Where each begins and ends. They may overlap."""
    for pattern in _PATTERNS:
        for found in pattern.finditer(text):
            yield found.span(found.lastgroup or 0)


def names_a_credential(field: str) -> bool:
    return bool(_FIELD.search(field))
