"""`pi --model auto-router/auto` sends each prompt to the cheapest or the dearest of your scoped models."""

from piplug import Plugin, PluginError, Session
from piplug.providers import Route, RouteRequest, YesNo, classifiers, classify

plugin = Plugin("auto-router")

HARD = YesNo(
    "Is the work in `prompt` hard?", yes="Design, or a subtle bug", no="A small change, or a question"
)


async def is_hard(pi: Session, prompt: str) -> bool:
    if not (known := await classifiers(pi)):
        return len(prompt) > 500
    answers = await classify(pi, known[0], {"prompt": prompt[:8_000]}, hard=HARD)
    return (answers["hard"].probability or 0) > 0.5


@plugin.router("auto", thinking_levels=["low", "medium", "high"])
async def auto(pi: Session, request: RouteRequest) -> Route:
    """By difficulty"""
    if request.reason == "continuation" and request.previous:
        return Route(request.previous.model, request.previous.thinking)  # keeps the prompt cache
    models = [it.model for it in await pi.scoped_models() if not it.model.is_router]
    if not models:
        raise PluginError("Choose the models to route between with /scoped-models.")
    # Once a conversation has needed the strong model, it stays there.
    hard = request.state == "hard" or await is_hard(pi, request.prompt)
    choose = max if hard else min
    return Route(choose(models, key=lambda it: it.cost.output), state="hard" if hard else None)
