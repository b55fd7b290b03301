"""Finding and masking text that looks like a key, a token or a password, by its form alone."""

import re

from piplug._base.secrets import MASKS

__all__ = ["MASK", "find_secrets", "mask_secrets"]

MASK = MASKS[0]
"""What stands in a secret's place. A tool call that would write it to a file is refused."""

_KNOWN = re.compile(
    r"""-----BEGIN[A-Z ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?s:.{0,12000}?-----END[A-Z ]{0,40}-----|(?:[\s\\n]*[A-Za-z0-9+/=]{16,})*)
    | (?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
      | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,} | xox[a-z]-[\w-]{10,} | xapp-\d-[\w-]{10,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
      | (?:npm|hf|gsk|r8|dop_v1|shpat)_[A-Za-z0-9]{30,} | (?:xai|pplx)-[A-Za-z0-9]{30,} | pypi-Ag[\w-]{30,}
      | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{50,} | \d{8,10}:AA[\w-]{33}
      | eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*
    )""",
    re.VERBOSE | re.ASCII,
)
_PLACED = re.compile(
    r"""://[^\s/:@]{0,100}:([^\s/]{1,200})@
    | \bauthorization["']?\s{0,3}[:=]\s{0,3}["']?(?:basic|bearer|bot|token)\ ([\w.~+/=-]{8,})
    | \bbearer\ ((?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{16,})
    | (?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})
    | \bcurl\b[^\n]{0,200}?\ (?:-u|--user)\ ["']?[^\s:]{1,100}:([^\s"']{4,})""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NAMED = re.compile(
    r"""(?P<name>pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret(?:[_-]?key(?:_base)?)?|token|credentials?
        |(?:api|access|private|account|signing|encryption|license|master)[_ -]?key|(?-i:_KEY)|密码|パスワード)
    (?P<link>\\?["'`*]{0,2}[ \t]{0,20}(?::=|=>|[:=：是は])[ \t]{0,20}
        |(?:\ (?:for|of|to|on)(?:\ [\w.-]{1,30}){1,3})?\ (?:is|was|to):?\ |\ )
    (?:\\?(?P<quote>["'`])(?P<quoted>[^\n]{4,300}?)\\?(?P=quote)|(?P<bare>(?:(?!["'`\\])[!-~]){4,300}))""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\{\{|\{\w+\}$|<.*>$|<secret$|%\w+%$|(.)\1*$|your[ _-]|.*\.\.\.$|~?/\w+/",
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]\w*(?:\??\.[A-Za-z_]+)+$|[A-Z]+(?:_[A-Z0-9]+)+$")


def find_secrets(text: str) -> list[tuple[int, int]]:
    """Where `text` has something that looks like a secret, as `(start, end)` in order.

    It knows the keys of common services, private keys, passwords in URLs and headers, and values that
    follow a name such as `password` or `API_KEY`. A secret with no such form or name is not found.
    """
    spans = [it.span() for it in _KNOWN.finditer(text)]
    for found in _PLACED.finditer(text):
        if not _PLACEHOLDER.match(found[found.lastindex or 0]):
            spans.append(found.span(found.lastindex or 0))
    position = 0
    while named := _NAMED.search(text, position):
        position = named.end("name")
        if span := _named_secret(named):
            spans.append(span)
            position = span[1]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def mask_secrets(text: str) -> str:
    """`text` with `MASK` in place of each likely secret. Mask before you cut: half a key is not found."""
    pieces, position = [], 0
    for start, end in find_secrets(text):
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])


def _named_secret(found: re.Match[str]) -> tuple[int, int] | None:
    group = "quoted" if found["quoted"] else "bare"
    value = found["quoted"] or found["bare"].rstrip(".,;:)]}")
    if len(value) < 4 or _PLACEHOLDER.match(value) or (group == "bare" and _CODE.match(value)):
        return None
    link = found["link"]
    is_password = "pass" in found["name"].lower() or not found["name"].isascii()
    is_assigned = any(it in link for it in "=:")
    is_mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    if link == " ":
        likely = is_mixed and " " not in value and len(value) >= (6 if is_password else 16)
    elif is_password:
        is_stated = group == "quoted" or (link == "=" and found["name"].isupper())
        likely = is_stated or bool(re.search(r"[\d!@#$%^&*]", value)) or value.count("-") > 1
    else:
        is_long = len(value) >= 20 or (link == "=" and found["name"].isupper() and len(value) >= 8)
        is_name = group == "bare" and not found["name"].isupper() and value.replace("_", "").isalpha()
        likely = " " not in value and (
            (is_mixed and len(value) >= 8) or (is_assigned and is_long and not is_name)
        )
    return (found.start(group), found.start(group) + len(value)) if likely else None
