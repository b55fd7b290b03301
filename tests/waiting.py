"""Waits that the tests of several features need."""

import time
from contextlib import suppress

import psutil


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.01)
    return value


def wait_run_ended(terminal):
    """For a run that is known to have begun. Its last words are on the screen before it has ended."""
    terminal.wait_for(lambda: terminal.state not in ("working", "blocked"))


def has_ended(pid):
    """An orphan stays a zombie until init reaps it, and some containers' init never does."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_ended(*pids):
    eventually(lambda: all(map(has_ended, pids)))


def descendant(driver, word):
    """The first one with this word in its command line. Others may end during the search."""

    def find():
        for process in psutil.Process(driver.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if word in " ".join(process.cmdline()):
                    return process
        return None

    return eventually(find)


def host_of(driver):
    return descendant(driver, "piplug._host")
