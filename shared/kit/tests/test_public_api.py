import inspect
import pkgutil
import pydoc
from importlib import import_module

import piplug

PUBLIC_MODULES = [it.name for it in pkgutil.iter_modules(piplug.__path__) if not it.name.startswith("_")]


def exported(module):
    names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
    found = {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    return {name: it for name, it in found.items() if is_ours(it)}


def is_ours(value):
    return (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__.startswith("piplug.")


def public_api(*, without=()):
    """Every public class and function by name, with the public methods and properties that are the kit's."""
    modules = [piplug, *(import_module(f"piplug.{name}") for name in PUBLIC_MODULES if name not in without)]
    for name, value in (pair for module in modules for pair in exported(module).items()):
        yield name, value
        for base in filter(is_ours, getattr(value, "__mro__", ())):
            for key, member in list(vars(base).items()):
                function = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if (
                    key[0] != "_"
                    and key not in getattr(base, "__dataclass_fields__", ())
                    and inspect.isfunction(function)
                    and is_ours(function)
                ):
                    yield f"{name}.{key}", function


def has_docstring(value):
    text = (value.__doc__ or "").strip()
    return text and not text.startswith(f"{value.__name__}(")  # what a dataclass without one is given


def test_everything_public_has_a_docstring():
    api = dict(public_api())
    assert "piplug.Session.send" in api
    assert [name for name, value in api.items() if not has_docstring(value)] == []


def test_dir_and_help_list_the_api():
    assert dir(piplug) == sorted(piplug.__all__)
    assert "class Plugin" in pydoc.plain(pydoc.render_doc(piplug))


def test_no_public_call_leaves_a_plain_def_with_a_coroutine():
    api = public_api(without=["testing"])
    assert [name for name, value in api if inspect.iscoroutinefunction(value)] == []
