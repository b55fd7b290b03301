"""CI's checks of the bridge refuse what they are there to refuse."""

import re
import shutil

import check_bridge
import pytest


@pytest.fixture
def bridge(tmp_path):
    """A copy of the bridge, in its place under a copy of Biome's settings."""
    shutil.copy(check_bridge.ROOT / "biome.json", tmp_path)
    source = check_bridge.KIT / "_bridge"
    return shutil.copytree(source, tmp_path.resolve() / source.relative_to(check_bridge.ROOT))


def test_a_wrong_operation_or_field_does_not_compile(bridge):
    wrong = [
        "const a = { compakt: () => {} } satisfies Partial<Handlers>;",
        "const b = { compact: ({ instruction }) => void instruction } satisfies Partial<Handlers>;",
        'const c = { isIdle: () => "yes" } satisfies Partial<Handlers>;',
        "const d = { ask: (_args, _signal, emit) => Promise.reject(emit(1)) } satisfies Partial<Handlers>;",
        'const e: Handlers = {} as Omit<Handlers, "compact">;',
        'connection.call("complet", { plugin: "", name: "", typed: "" });',
        'connection.call("complete", { plugin: "", name: "", type: "" });',
        'connection.call("hook", { plugin: "", name: "", event: {} }).then((reply) => reply.answr);',
        'agentFor(ctx, "compacting").refreshContext();',
    ]
    right = [
        'import type { Connection } from "./core/connection.ts";',
        'import type { Handlers } from "./core/wire.ts";',
        'import { agentFor } from "./pi/internals.ts";',
        "declare const connection: Connection, ctx: Parameters<typeof agentFor>[0];",
        "const z = { compact: ({ instructions }) => void instructions } satisfies Partial<Handlers>;",
        'connection.call("complete", { plugin: "", name: "", typed: "" });',
        'agentFor(ctx, "compacting").compact();',
    ]
    probe = bridge / "probe.ts"
    probe.write_text("\n".join(right + wrong))
    faults = re.findall(r"(\w+)\.ts\((\d+),\d+\): error", check_bridge.tsc([probe]).stdout)
    assert set(faults) == {("probe", str(len(right) + number)) for number in range(1, len(wrong) + 1)}


def test_a_cycle_of_type_imports_is_refused(bridge, tmp_path):
    for name, other in ("ab", "ba"):
        text = f'import type {{ {other.upper()} }} from "./{other}.ts";\n\n'
        (bridge / f"core/{name}.ts").write_text(
            f"{text}export type {name.upper()} = {{ other: {other.upper()} }};\n"
        )
    checked = check_bridge.biome(tmp_path)
    assert checked.returncode
    assert set(re.findall(r"lint/\w+/(\w+)", checked.stderr)) == {"noImportCycles"}


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("pi/x.ts", 'import type { Host } from "../core/host.ts";', "may not import"),
        ("core/x.ts", 'const table = await import("../ops/table.ts");', "may not import"),
        ("screen/x.ts", 'import {\n  works,\n} from "../pi/internals.ts";', "may not import"),
        ("ops/x.ts", 'import { Screen } from "../screen/screen.ts";', "Load it on first use"),
        ("ops/x.ts", 'import { agentFor } from "../pi/internals.ts";', "Move that to pi/"),
        ("core/x.ts", "\n" * 1_300, "Move what start-up does not need"),
        ("loose.ts", "", "in no layer"),
    ],
    ids=range(7),
)
def test_the_layers_are_held(bridge, file, text, fault):
    (bridge / file).write_text(text)
    assert any(fault in found for found in check_bridge.layer_faults(bridge))
