"""Reading from a provider's error when its quota comes back."""

import re
from contextlib import suppress
from datetime import datetime

_ABOUT_QUOTA = re.compile(r"quota|limit|\b429\b|exhausted|too many requests|retry delay", re.IGNORECASE)
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,12})?) ?"
_AMOUNT += r"(ms|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DURATION = re.compile(
    r"(?:(?:again|retry|resets?|available|renews?) (?:in|after)|server requested|retrydelay\W+)"
    rf" ?(?:~|about )?((?:{_AMOUNT}(?:,? (?:and )?)?){{1,4}})",
    re.IGNORECASE,
)
_FIELD = re.compile(r"(?:resets?_in_seconds|retry[-_]?after(?:_seconds)?)\W{1,6}(\d{1,7})\b", re.IGNORECASE)
_EPOCH = re.compile(r"(?:resets?(?:_at)?\W{1,6}|limit reached\|)(\d{10})(?:\d{3})?\b", re.IGNORECASE)
_DATE = re.compile(
    r"(?:resets?|access|again|until|renews?)\D{1,12}(\d{4}-\d\d-\d\d)(?:T| at | )"
    r"(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_SHORTEST = 1.0


def reset_time(error: str, now: float) -> float | None:
    """In seconds since the epoch; None if the error is about something else, or names no time to come."""
    error = error[:10_000]
    if not _ABOUT_QUOTA.search(error):
        return None
    if found := _FIELD.search(error):
        return now + max(int(found[1]), _SHORTEST)
    if (moment := _moment(error)) and moment > now:
        return moment
    if found := _DURATION.search(error):
        amounts = re.findall(_AMOUNT, found[1].lower())
        seconds = sum(
            float(number) * (0.001 if unit == "ms" else _SECONDS[unit[0]]) for number, unit in amounts
        )
        rounding = _SECONDS[amounts[-1][1][0]] / 2 if "~" in found[0] else 0
        return now + max(seconds + rounding, _SHORTEST)
    return None


def _moment(error: str) -> float | None:
    """A time with no zone is taken for local. If that is wrong, the retry fails and says so again."""
    if found := _EPOCH.search(error):
        return int(found[1])
    if found := _DATE.search(error):
        zone = found[3] or ""
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(
                f"{found[1]}T{found[2]}{'Z' if zone.isalpha() else zone}"
            ).timestamp()
    return None
