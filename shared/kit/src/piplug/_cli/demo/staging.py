"""Turning a throwaway home and some tours into the demo."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

from piplug._install.cache import cache_dir
from piplug.testing import Answer, PiHome, Request, Tour


@contextmanager
def stage(home: PiHome, tours: Sequence[Tour]) -> Iterator[None]:
    guide = f"{_steps(tours[:1])}\n\n`/tour` has a tour of each feature, and `/piplug` lists the plugins."
    home.add_model("scripted-demo")
    home.settings({"defaultModel": "scripted-demo", "quietStartup": True})
    home.extension("welcome.ts", Path(__file__).with_name("welcome.ts"))
    home.extension("tours.py", Path(__file__).with_name("tours.py"))
    home.env["PIPLUG_DEMO_TOURS"] = json.dumps({tour.title: dict(tour.steps) for tour in tours})
    # A plugin may start a second Pi, which in another home would not find the first one's program.
    home.env |= {"PIPLUG_CACHE_DIR": str(cache_dir()), "PIPLUG_PI": os.environ.get("PIPLUG_PI", "")}
    home.env["PIPLUG_DEMO_WELCOME"] = (
        "**piplug demo.** This is a real Pi in a throwaway home. "
        f"The model is scripted and needs no key. Ctrl+D leaves.\n\n{guide}"
    )

    def answer(request: Request) -> Answer:
        # The first tour is the kit's own, whose broad matches must not hide a feature's.
        for group in tours[1:], tours[:1]:
            for asked, tour in product(_readings(request), group):
                if tour.reply and (reply := tour.reply(asked)) is not None:
                    return reply
        return f"I am a scripted model, and my script has no answer to that. Try one of these.\n\n{guide}"

    home.model.default = answer
    with ExitStack() as stack:
        for tour in tours:
            if tour.prepare:
                stack.enter_context(tour.prepare(home))
        yield


def _readings(request: Request) -> list[Request]:
    """A plugin may put a note after the prompt, as memory does. Other tours look for the prompt."""
    *earlier, last = request.messages
    is_note = last.role == "user" and last.text.startswith("[") and earlier and earlier[-1].role == "user"
    return [request, *_readings(replace(request, messages=earlier))] if is_note else [request]


def _steps(tours: Sequence[Tour]) -> str:
    """Markdown lists, which Pi wraps to any width."""
    return "\n\n".join(
        "\n".join([f"**{tour.title}**", *(f"- `{typed}`: {effect}" for typed, effect in tour.steps.items())])
        for tour in tours
    )
