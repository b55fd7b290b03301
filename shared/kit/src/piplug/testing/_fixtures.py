"""The pytest plugin."""

import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import nullcontext

import pytest

from piplug._base.errors import PluginError
from piplug._install.link import link_path
from piplug._install.pi import PiCommand, ensure_pi
from piplug.testing._home import PiHome

_FOUND = pytest.StashKey[PiCommand | PluginError]()
_HOME = pytest.StashKey[PiHome]()


@pytest.fixture(scope="session")
def pi_command(pytestconfig: pytest.Config) -> PiCommand:
    """The Pi that tests run, installed if the machine has none."""
    found = _find(pytestconfig)
    if isinstance(found, PluginError):
        pytest.fail(str(found), pytrace=False)
    return found


@pytest.fixture
def pi(
    request: pytest.FixtureRequest, pi_command: PiCommand, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[PiHome]:
    """A throwaway home for a real Pi, with piplug linked and a scripted model."""
    with PiHome(pi=pi_command) as home:
        request.node.stash[_HOME] = home
        if sys.platform != "win32":  # where a symlink needs a privilege
            # Pi caches a compiled extension by its real path, and compiling is a quarter of its start-up.
            loader = link_path(home.agent_dir)
            loader.symlink_to(shutil.move(loader, tmp_path_factory.getbasetemp() / loader.name))
        yield home


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    # Installing here keeps the download out of the first test's time limit.
    needed = any("pi_command" in getattr(item, "fixturenames", ()) for item in session.items)
    if needed and not session.config.option.collectonly:
        _find(session.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _HOME in item.stash:
        report.sections.extend(item.stash[_HOME].report().items())
    return report


def _find(config: pytest.Config) -> PiCommand | PluginError:
    if _FOUND not in config.stash:
        capture = config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            try:
                config.stash[_FOUND] = ensure_pi()
            except PluginError as error:
                config.stash[_FOUND] = error
    return config.stash[_FOUND]
