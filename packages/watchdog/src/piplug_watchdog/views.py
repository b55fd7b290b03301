"""A correction's row, and the countdown."""

import math
import time

from piplug.views import Row, Styled
from piplug_watchdog.loops import Loop


def draw_correction(record: Loop) -> Row:
    return Row("corrected the model", body=f"It {record.description}.", preview=3, label="watchdog")


def countdown(seconds: float, key: str) -> Styled:
    minutes, rest = divmod(math.ceil(seconds), 60)
    left = f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return Styled(
        ("Quota spent. ", "warning"), f"Trying again in {left}", (f" · {key} now · escape stop", "dim")
    )


def moment(when: float) -> str:
    return time.strftime("%a %H:%M", time.localtime(when))
