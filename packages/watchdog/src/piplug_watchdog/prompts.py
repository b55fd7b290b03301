"""What the model is told."""

from piplug_watchdog.loops import Loop

CUT = "[Cut off here, because it kept repeating.]"


def correction(loop: Loop) -> str:
    return (
        f"[watchdog] You {loop.description}. Doing it again will end this run. Try something different, "
        "or say what is in your way. If you are waiting for something, sleep between looks."
    )


def child_stopped(name: str, loop: Loop) -> str:
    return f"[watchdog] {name} was stopped, because it {loop.description}. The same request would loop again."
