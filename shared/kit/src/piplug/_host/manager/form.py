"""The form in which the user changes a plugin's settings. Each answer is checked, and saved at once."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from piplug._base.errors import SettingsError
from piplug._host.manager.fields import Field, fields_of, label_of
from piplug._session.session import Session
from piplug._settings.layers import FileScope, Layer, Settings
from piplug.views._blocks import Styled
from piplug.views._panels import Choice

_STRENGTH = ("file", "global", "project", "environment")
_WIDEST_VALUE = 24
_HOW = {"text": "", "lines": "One on each line. ", "json": "A plain value, or JSON. "}
_DEFAULT = object()


class Form:
    def __init__(self, pi: Session, plugin: str, sections: list[Settings[Any]]) -> None:
        self._pi = pi
        self._plugin = plugin
        self._sections = sections
        self._scope: FileScope = "global"
        self._changed = False

    async def run(self) -> bool:
        """Returns whether anything was saved."""
        selected, problem = 0, ""
        while True:
            rows = self._rows()
            choices = [Choice(it.label, number, it.description) for number, it in enumerate(rows)]
            body = Styled((problem, "warning")) if problem else None
            chosen = await self._pi.ui.menu(
                f"Settings of {self._plugin}", choices, body=body, selected=selected
            )
            if chosen is None:
                return self._changed
            selected, problem = chosen, ""
            try:
                await rows[chosen].value()
            except SettingsError as error:
                problem = str(error)

    def _rows(self) -> list[Choice[Callable[[], Awaitable[None]]]]:
        rows: list[Choice[Callable[[], Awaitable[None]]]] = []
        for settings in self._sections:
            values = settings.get(self._pi)
            for field in fields_of(settings, values):
                value = label_of(field.value_in(values))
                value = value if len(value) <= _WIDEST_VALUE else f"{value[: _WIDEST_VALUE - 1]}…"
                rows.append(Choice(f"{field.key}: {value}", partial(self._change, field), field.description))
            if settings.model.model_config.get("extra") == "allow":
                rows.append(Choice("Add…", partial(self._add, settings), "an entry with a name of your own"))
        if self._pi.setup.project:
            place = "this project" if self._scope == "project" else "all projects"
            rows.append(Choice(f"Changes are for: {place}", self._swap_scope, "Enter changes this"))
        return rows

    async def _swap_scope(self) -> None:
        self._scope = "global" if self._scope == "project" else "project"

    async def _add(self, settings: Settings[Any]) -> None:
        if name := (await self._pi.ui.input("The new entry's name") or "").strip():
            await self._change(Field(settings, settings._names.get(name, name)))

    def _setters(self, field: Field) -> list[Layer[Any]]:
        return [it for it in field.settings.layers(self._pi) if field.name in it.values.model_fields_set]

    async def _change(self, field: Field) -> None:
        title = f"{field.key}: {field.description}" if field.description else field.key
        if field.kind == "holds secrets":
            files = field.settings._files(self._pi.setup)
            place = next((it.source for it in reversed(self._setters(field))), files["file"])
            raise SettingsError(
                f"{field.key} holds secrets, which an editor would show. Change it in {place}."
            )
        if field.kind == "secret":
            await self._change_secret(field, title)
        elif field.kind == "options":
            current = label_of(field.value_in(field.settings.get(self._pi)))
            choices = [Choice(label_of(it), it) for it in field.options]
            selected = next((number for number, it in enumerate(choices) if it.label == current), 0)
            default = Choice(f"The default ({label_of(field.value_in(field.settings.model()))})", _DEFAULT)
            chosen = await self._pi.ui.menu(
                field.key, [*choices, default], body=field.description or None, selected=selected
            )
            if chosen is not None:
                await self._save(field, None if chosen is _DEFAULT else chosen, self._scope)
        else:
            await self._change_text(field, title)

    async def _change_secret(self, field: Field, title: str) -> None:
        """It goes to the plugin's own file, because people share settings.json and have models edit it."""
        secret = None
        stored = any(it.scope in ("file", "global") for it in self._setters(field))
        action = await self._pi.ui.select(title, ["Replace it", "Remove it"]) if stored else "Replace it"
        if action is None or (action == "Replace it" and not (secret := await self._pi.ui.secret(title))):
            return
        await field.settings.save(self._pi, "file", **{field.name: secret})
        await self._save(field, None, "global", wanted=secret is not None)

    async def _change_text(self, field: Field, title: str) -> None:
        """It starts from the chosen file's value, so that a project's is not copied into the user's."""
        ours = [
            it for it in self._setters(field) if _STRENGTH.index(it.scope) <= _STRENGTH.index(self._scope)
        ]
        first = text = field.text_of(field.value_in(ours[-1].values if ours else field.settings.model()))
        hint = f"{_HOW[field.kind]}Leave it empty for the default."
        while (typed := await self._pi.ui.edit(f"{title}\n{hint}", text)) not in (None, first):
            assert typed is not None
            try:
                value = field.read(typed)
            except SettingsError as error:
                text, hint = typed, str(error)
            else:
                await self._save(field, value, self._scope)
                return

    async def _save(self, field: Field, value: object, scope: FileScope, *, wanted: bool = False) -> None:
        """`wanted` says that the plugin's own file is meant to keep its value."""
        await field.settings.save(self._pi, scope, **{field.name: value})
        if (
            value is None
            and scope == "global"
            and not wanted
            and any(it.scope == "file" for it in self._setters(field))
        ):
            await field.settings.save(self._pi, "file", **{field.name: None})
        self._changed = True
        setters = self._setters(field)
        if setters and _STRENGTH.index(setters[-1].scope) > _STRENGTH.index(scope):
            raise SettingsError(f"Saved, but {setters[-1].source} sets {field.key} too.")
