"""Bringing every keyboard in line with the most urgent request. All of it blocks."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from piplug_keyboard.devices import Board, Hid, find_boards
from piplug_keyboard.lighting import Lighting, SavedLighting
from piplug_keyboard.reports import BoardReport, Outcome, Report
from piplug_keyboard.requests import Request, most_urgent
from piplug_keyboard.shared_state import Record, SharedState
from piplug_keyboard.transport import DeniedError, UnhandledError, UnreachableError, connect
from piplug_keyboard.zones import Layout, Zone, probe

_RETRY_SECONDS = 60
"""Seconds for which a board that was of no use is left alone."""
_UNSUPPORTED = "has unsupported lighting: {}. /keyboard off silences this."


class Writer:
    def __init__(self, hid: Hid, folder: Path) -> None:
        self._hid = hid
        self._shared = SharedState(folder)
        self._retry_at: dict[Board, float] = {}
        self._layouts: dict[Board, Layout] = {}

    def show(self, request: Request | None, *, survey: str | None = None) -> Report:
        """Post this Pi's request. With `survey`, a device filter, visit the boards in any case."""
        with self._shared.post(request) as record:
            winner = most_urgent(record.requests.values())
            report = Report(winner.state if winner else None)
            if winner and winner == record.shown and survey is None:
                return report
            record.shown = None
            if survey is not None:
                self._layouts.clear()
            boards = find_boards(self._hid)
            wanted = winner.device if winner else survey
            for board in boards:
                saved = record.saved(board, boards)
                is_wanted = wanted is not None and board.matches(wanted)
                is_due = survey is not None or self._retry_at.get(board, 0) <= time.monotonic()
                if saved or (is_wanted and is_due):
                    report.boards.append(self._visit(board, winner if is_wanted else None, saved, record))
                elif not is_wanted:
                    report.boards.append(BoardReport(board, problem='is left out by the setting "device".'))
            record.shown = winner if report.lit else None
            return report

    def _visit(
        self, board: Board, request: Request | None, saved: dict[str, SavedLighting], record: Record
    ) -> BoardReport:
        report = BoardReport(board)
        is_open = False
        self._retry_at.pop(board, None)
        try:
            with connect(self._hid, board) as link:
                is_open = True
                with suppress(UnhandledError):
                    layout = probe(link, self._layouts.pop(board, None))
                    report.protocol = layout.protocol
                    report.zones = {
                        it.name: self._write_zone(it, request, saved, record) for it in layout.zones
                    }
                    if report.lit:
                        self._layouts[board] = layout
        except (DeniedError, UnreachableError) as error:
            report.problem, report.is_lasting = str(error), isinstance(error, DeniedError)
        else:
            if not report.zones:
                report.problem = _UNSUPPORTED.format("its firmware offers none over VIA")
            elif Outcome.IGNORED in report.zones.values() and not report.lit:
                report.problem = _UNSUPPORTED.format("it ignores the commands, or its lights are off")
            report.is_lasting = bool(report.problem)
        if is_open and report.problem and not saved:
            self._retry_at[board] = time.monotonic() + _RETRY_SECONDS
        return report

    def _write_zone(
        self, zone: Zone, request: Request | None, saved: dict[str, SavedLighting], record: Record
    ) -> Outcome:
        """Nothing is written to a zone before the way back is on disk."""

        def note(earlier: SavedLighting) -> None:
            saved[zone.name] = earlier
            self._shared.save(record)

        def restore(outcome: Outcome) -> Outcome:
            if zone.name in saved and zone.read() != own:
                note(SavedLighting(own))
                with suppress(UnhandledError):
                    zone.write(own, exactly=True)
            saved.pop(zone.name, None)
            return outcome

        seen, earlier = zone.read(), saved.get(zone.name)
        own = earlier.to_restore(seen) if earlier else seen
        if request is None:
            return restore(Outcome.UNUSED)
        if not zone.is_in(request.zone):
            return restore(Outcome.UNSELECTED)
        if not own.on and not request.wake:
            return restore(Outcome.DARK)
        note(SavedLighting(own))
        try:
            if not earlier and seen.on and not zone.obeys(seen):
                if not request.wake:
                    return restore(Outcome.IGNORED)
                own = replace(own, on=False)  # old rgb_matrix firmware reports its effect while off
                note(SavedLighting(own))
            look = zone.look_for(request)
            zone.write(look)
        except UnhandledError:
            return restore(Outcome.IGNORED)
        left = zone.read()
        if not _shows(left, look):
            own = own if earlier else seen  # it was not off after all
            return restore(Outcome.IGNORED)
        note(SavedLighting(own, left))
        return Outcome.LIT


def _shows(seen: Lighting, look: Lighting) -> bool:
    """Firmware may round the brightness down or cap it, but never raises it."""
    return (seen.effect, seen.colour) == (look.effect, look.colour) and seen.brightness <= look.brightness
