"""This feature's part in `piplug demo`."""

from piplug.testing import Answer, Call, Request, Tour

_QUESTIONS = [
    {
        "question": "Which colour should the tower be?",
        "header": "Colour",
        "options": ["White: shows up against the cliffs", "Red stripes: shows up in snow and fog"],
    },
    {
        "question": "What else should be painted?",
        "header": "Extras",
        "options": ["The door", "The railing: it has begun to rust", "The boathouse"],
        "multiple": True,
    },
]


def _reply(request: Request) -> Answer | None:
    *earlier, last = request.messages
    if last.role == "user" and "paint the tower" in last.text:
        return Call("ask_user", questions=_QUESTIONS)
    if last.role == "tool" and [call.name for call in earlier[-1].calls] == ["ask_user"]:
        return f"This is what I was told:\n\n```\n{last.text}\n```"
    return None


tour = Tour("ask-user", {"paint the tower": "the model asks two questions in one form"}, reply=_reply)
