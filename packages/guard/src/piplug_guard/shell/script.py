"""Follows a script as bash would run it, along every branch, and collects the calls that it could make."""

import os
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from piplug.bash import Node, parse, text_of
from piplug_guard.shell.calls import LISTED, NAME, UNKNOWN, Call, Options, UnclearError
from piplug_guard.shell.git import Command
from piplug_guard.shell.listings import Listings
from piplug_guard.shell.outputs import output_of, prints_old_version
from piplug_guard.shell.words import BREAK, Expander
from piplug_guard.shell.wrappers import Script, run_by, script_in, script_of

MAX_DEPTH = 50
MAX_STEPS = 20_000
_MAX_STATES = 16

State = frozenset[tuple[str, str]]
"""The variables that the script has set. `PWD` is where it is."""
States = frozenset[State]
_NONE: States = frozenset()
_STACK = "directory stack"
_SUCCEEDED = "succeeded calls"
# What these achieve can make a later command harmless.
_SAVING = ("add", "branch", "checkout", "commit", "merge", "push", "stash", "switch", "tag")
# By custom, a variable of this name holds the program of this name.
_PROGRAM_VARIABLE = re.compile(
    r'"?\$\{?(PYTHON3?|PIP|PYTEST|UV|NODE|NPM|YARN|PNPM|CARGO|GO|JAVA|RUBY|MAKE|CMAKE|CC|CXX|GIT|RM)\}?"?'
)
_MAX_ROUNDS = 500
_SEQUENCES = ("program", "compound_statement", "do_group", "else_clause", "variable_assignments")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")


@dataclass(frozen=True)
class _Result:
    """The states that a statement may leave when it succeeds and when it fails, and what it prints."""

    ok: States
    failed: States = _NONE
    output: str = UNKNOWN

    @property
    def either(self) -> States:
        return _least_achieved(self.ok | self.failed)


class Trace:
    """`calls` has each layer of a wrapped command. A redirection to a file is a call of `>`."""

    def __init__(
        self, script: str, cwd: str, environment: Mapping[str, str], listings: Listings | None = None
    ) -> None:
        """With `listings`, the real results of `find`, `ls` and the like replace their stand-ins."""
        self.calls: list[Call] = []
        self.unparsed: list[str] = []
        self.hidden: list[Call] = []
        """Calls that run a program or a script whose text cannot be known."""
        self.in_background = False
        """Whether it starts something that may outlive it."""
        self._listings = listings
        self._piped = UNKNOWN
        self._environment = environment
        self._functions: dict[str, Node] = {}
        self._made = {cwd}
        self._traps: list[tuple[str, State]] = []
        self._steps = self._depth = 0
        start = frozenset({("PWD", cwd), ("OLDPWD", UNKNOWN)})
        last = dict(_merged(self._run(parse(script), frozenset({start}), "").either or {start}))
        for handler, state in self._traps[:]:
            self._run(parse(handler), frozenset({_with(frozenset(last.items()), dict(state))}), "")

    def _run(self, node: Node, states: States, stdin: str, extra: Sequence[Node] = ()) -> _Result:
        """`extra` are redirections that the grammar has put further up the tree."""
        self._steps += sum(1 + len(state) // 25 for state in states)
        self._depth += 1
        if self._depth > MAX_DEPTH or self._steps > MAX_STEPS:
            raise UnclearError(f"it is nested over {MAX_DEPTH} deep, or takes over {MAX_STEPS:,} steps")
        if len(states) > _MAX_STATES:
            states = frozenset({_merged(states)})
        result = _union([self._statement(node, state, stdin, extra) for state in states])
        self._depth -= 1
        return result

    def _reach(self, node: Node, states: States, otherwise: States, stdin: str, *extra: Node) -> _Result:
        """Code that seems out of reach is judged all the same, and changes no state."""
        result = self._run(node, states or otherwise, stdin, extra)
        return result if states else _Result(_NONE, output="")

    def _statement(self, node: Node, state: State, stdin: str, extra: Sequence[Node]) -> _Result:
        here, children = frozenset({state}), node.named_children
        if node.type == "program" and node.has_error:
            self.unparsed.append(text_of(node))
            return _Result(here, here)
        match node.type:
            case "command":
                return self._command(node, state, stdin, extra)
            case "list":
                return self._list(node, here, stdin, extra)
            case "pipeline":
                for stage in children:
                    stdin = self._run(stage, here, stdin, extra if stage == children[-1] else ()).output
                return _Result(here, here, stdin)
            case "redirected_statement":
                return self._redirected(node, state, stdin, extra)
            case "negated_command":
                result = self._run(children[0], here, stdin, extra)
                return _Result(result.failed, result.ok, result.output)
        stdin = self._redirect(extra, state, stdin)[0]
        match node.type:
            case kind if kind in _SEQUENCES:
                return self._sequence(children, here, stdin)
            case kind if kind in _SUBSHELLS:
                printed = self._sequence(children, here, stdin).output
                self._piped = printed if kind == "process_substitution" else self._piped
                return _Result(here, here, printed)
            case "variable_assignment":
                return _Result(frozenset({_with(state, self._assignment(node, state))}), output="")
            case "declaration_command":
                return self._sequence([it for it in children if it.type != "variable_name"], here, stdin)
            case "unset_command":
                return _Result(frozenset({_with(state, {text_of(it): "" for it in children})}), output="")
            case "function_definition":
                self._functions[text_of(children[0])] = node.child_by_field_name("body") or children[-1]
                return _Result(here, output="")
            case "for_statement":
                return self._for(node, state, stdin)
            case "if_statement" | "elif_clause":
                return self._if(children, here, stdin)
            case "while_statement" | "c_style_for_statement":
                if self._listings and stdin.endswith("\n") and _reads_lines(children[0]):
                    rounds = [
                        self._sequence(children, here, line).either for line in stdin.splitlines() if line
                    ]
                    return _Result(states := here.union(*rounds), states)
                # Twice, because the second round starts from what the first has changed.
                once = self._sequence(children, here, stdin).either | here
                states = self._sequence(children, once, stdin).either | once
                return _Result(states, states)
            case "case_item":
                return self._sequence(children, here, stdin)
            case "comment":
                return _Result(here, output="")
        # A test, a `case` or a word: any part of it may run.
        states = here.union(*(self._run(child, here, stdin).either for child in children))
        return _Result(states, states)

    def _sequence(self, nodes: Iterable[Node], states: States, stdin: str) -> _Result:
        result, printed = _Result(states), []
        for node in nodes:
            before, states = result.either, result.either or states
            result = self._reach(node, before, states, stdin)
            printed.append(result.output)
            if node.next_sibling and node.next_sibling.type == "&":
                result, self.in_background = _Result(before), True
        return replace(result, output="".join(printed))

    def _list(self, node: Node, states: States, stdin: str, extra: Sequence[Node]) -> _Result:
        """Without recursion, as the tree is as deep as the chain is long."""
        links = []
        while node.type == "list":
            links.append((any(it.type == "&&" for it in node.children), node.named_children[-1]))
            node = node.named_children[0]
        result = self._run(node, states, stdin)
        for both, link in reversed(links):
            taken = result.ok if both else result.failed
            last = self._reach(
                link, taken, result.either or states, stdin, *(extra if link == links[0][1] else ())
            )
            if both:
                failed = _least_achieved(last.failed | result.failed)
                result = _Result(last.ok, failed, result.output + last.output)
            else:
                result = _Result(last.ok | result.ok, last.failed, UNKNOWN if last.output else result.output)
        return result

    def _if(self, children: Sequence[Node], states: States, stdin: str) -> _Result:
        branches = [it for it in children if it.type in ("elif_clause", "else_clause")]
        condition, *body = children[: len(children) - len(branches)]
        tested = self._run(condition, states, stdin)
        after = self._sequence(body, tested.ok or states, stdin).either
        for branch in branches:
            after |= self._run(branch, tested.failed or states, stdin).either
        if not (branches and branches[-1].type == "else_clause"):
            after |= tested.failed
        return _Result(after, after)

    def _for(self, node: Node, state: State, stdin: str) -> _Result:
        expander, states = self._expander(state), frozenset({state})
        values = [word for it in node.children_by_field_name("value") for word in expander.words(it)]
        name, body = text_of(node.named_children[0]), node.named_children[-1]
        if self._listings:
            here = Call(["for"], dict(state)["PWD"])
            if (
                len(real := [it for word in values for it in self._listings.matches(here, word)])
                < _MAX_ROUNDS
            ):
                values = real
        for value in values or ([] if node.child_by_field_name("value") else [UNKNOWN]):
            each = {name: value.replace("*", NAME)}
            states = self._run(body, frozenset(_with(it, each) for it in states), stdin).either or states
        return _Result(states, states)

    def _redirected(self, node: Node, state: State, stdin: str, extra: Sequence[Node]) -> _Result:
        here, body = frozenset({state}), node.child_by_field_name("body")
        redirects = [*(it for it in node.named_children if it != body), *extra]
        if body is None:
            self._redirect(redirects, state, stdin, replaces=True)
            return _Result(here, here)
        result = self._run(body, here, stdin, redirects)
        # The grammar keeps the rest of a here-document's line inside the redirection.
        for document in (it for it in node.named_children if it.type == "heredoc_redirect"):
            for rest in document.named_children:
                if rest.type == "pipeline" or rest == document.child_by_field_name("right"):
                    piped = result.output if rest.type == "pipeline" else stdin
                    last = self._run(rest, result.either or here, piped)
                    result = _Result(last.ok, last.failed | result.failed, last.output)
        return result

    def _redirect(
        self, nodes: Iterable[Node], state: State, stdin: str, *, replaces: bool = False
    ) -> tuple[str, list[str]]:
        """The input that these give, and the arguments that the grammar has taken for part of them."""
        arguments: list[str] = []
        for node in nodes:
            expander = self._expander(state)
            field = "argument" if node.type == "heredoc_redirect" else "destination"
            words = [word for it in node.children_by_field_name(field) for word in expander.words(it)]
            if node.type == "herestring_redirect":
                stdin = expander.value(node.named_children[-1])
            elif node.type == "heredoc_redirect":
                parts = {it.type: text_of(it) for it in node.children}
                text = parts.get("heredoc_body", "")
                stdin = text if re.search(r"['\"\\]", parts["heredoc_start"]) else expander.document(text)
                arguments += words + self._redirect(node.children_by_field_name("redirect"), state, stdin)[1]
            elif words:
                if any(it.type == "<" for it in node.children):
                    source = node.named_children[-1]
                    stdin = expander.run(source) if source.type == "process_substitution" else UNKNOWN
                elif words[0] != "/dev/null" and node.children[-2].type != ">&":
                    empties = replaces and node.children[0].type in (">", ">|")
                    self.calls.append(Call([">", words[0]], dict(state)["PWD"], replaces=empties))
                elif words[0] != "/dev/null" and not words[0].isdigit():
                    self.calls.append(Call([">", words[0]], dict(state)["PWD"]))
                arguments += words[1:]
        return stdin, arguments

    def _expander(self, state: State) -> Expander:
        variables = ChainMap(dict(state), self._environment)  # type: ignore[arg-type]
        return Expander(variables, lambda node: self._run(node, frozenset({state}), UNKNOWN).output)

    def _assignment(self, node: Node, state: State) -> dict[str, str]:
        given = node.child_by_field_name("value")
        value, target = self._expander(state).value(given) if given else "", text_of(node.children[0])
        name = target.partition("[")[0]
        if name == "PWD":
            return {}
        return {name: value if name == target and node.children[1].type == "=" else UNKNOWN}

    def _command(self, node: Node, state: State, stdin: str, extra: Sequence[Node]) -> _Result:
        here, expander, variables = frozenset({state}), self._expander(state), dict(state)
        words, redirects = [], list(extra)
        for child in node.named_children:
            if child.type == "variable_assignment":
                variables |= self._assignment(child, state)
            elif child.type.endswith("_redirect"):
                redirects.append(child)
            elif child.type == "subshell":
                self._run(child, here, stdin)
            else:
                words += expander.words(child)
                if words == [UNKNOWN] and (named := _PROGRAM_VARIABLE.fullmatch(text_of(child))):
                    words = [UNKNOWN if named[1] in variables else named[1].lower()]
        stdin, more = self._redirect(redirects, state, stdin, replaces=_prints_nothing_new(words))
        if not words:
            return _Result(here, here)
        succeeded = [self.calls[int(it)] for it in variables.get(_SUCCEEDED, "").split() if it.isdigit()]
        return self._call(Call(words + more, variables["PWD"], variables, stdin, succeeded), state)

    def _call(self, call: Call, state: State, layers: int = 0) -> _Result:
        if layers > MAX_DEPTH:
            raise UnclearError(f"it is wrapped over {MAX_DEPTH} deep")
        self.calls.append(call)
        here, arguments = frozenset({state}), call.arguments
        if UNKNOWN in call.program or re.search(r"[*?]|\[.+\]", call.program.replace(LISTED, NAME)):
            self.hidden.append(call)
        elif body := self._functions.pop(call.words[0], None):  # out of the table, so it cannot recur
            result = self._run(body, frozenset({_with(state, _positional(["", *arguments]))}), call.stdin)
            self._functions[call.words[0]] = body
            own = [*_positional([]), *_locals(body)]
            outer = {name: self._expander(state).variables.get(name, UNKNOWN) for name in own}
            states = frozenset(_with(it, outer) for it in result.either)
            return _Result(states, states, result.output)
        match call.words[0]:
            case "cd" | "pushd" | "popd":
                return self._move(call, state)
            case "exit":
                return _Result(_NONE, output="")
            case "eval":
                return self._script(call, " ".join(arguments), state)
            case "source" | "." if arguments:
                if (text := script_in(arguments[0], call, self._piped)) is not None:
                    return self._script(call, text, state)
            case "trap":
                self._traps += [(handler, state) for handler in Options.of(arguments).operands[:1]]
            case "set" | "shift" if call.words[0] == "shift" or Options.of(arguments, ["-o"]).operands:
                here = frozenset({_with(state, _positional([]))})
            case "read" | "mapfile" | "readarray":
                return self._read(call, state)
            case "printf" if arguments[:1] == ["-v"]:
                here = frozenset({_with(state, dict.fromkeys(arguments[1:2], UNKNOWN))})
            case "mkdir":
                self._made.update(os.path.normpath(call.path(it)) for it in arguments)
                return _Result(here, output="")
            case "{" | "!" if arguments:  # after `time`, the grammar takes these for words
                return self._call(replace(call, words=arguments), state, layers + 1)
        achieved = here
        if call.program == "mv" or (call.program == "git" and Command.of(call).action in _SAVING):
            numbers = f"{dict(state).get(_SUCCEEDED, '')} {len(self.calls) - 1} "
            achieved = frozenset({_with(state, {_SUCCEEDED: numbers})})
        for inner in run_by(call, self._listings, self._piped):
            if isinstance(inner, Script):
                start = {**call.variables, **_positional(inner.arguments), "PWD": call.cwd}
                self._script(call, inner.text, frozenset(start.items()))
            else:
                result = self._call(inner, state, layers + 1)
                if call.program in ("builtin", "command", "time"):
                    return result
        listed = self._listings.output(call) if self._listings else None
        return _Result(achieved, here, output_of(call) if listed is None else listed)

    def _script(self, runner: Call, text: str, state: State) -> _Result:
        here, text = frozenset({state}), script_of(text).replace(BREAK, " ")
        if text.strip() == UNKNOWN:
            self.hidden.append(runner)
            return _Result(here, here)
        return self._run(parse(text), here, UNKNOWN)

    def _move(self, call: Call, state: State) -> _Result:
        variables = self._expander(state).variables
        stack, operands = variables.get(_STACK, ""), Options.of(call.arguments).operands
        if call.words[0] == "popd":
            stack, _, target = stack.rpartition(BREAK)
        else:
            target = operands[0] if operands else variables.get("HOME", UNKNOWN)
            target = variables["OLDPWD"] if target == "-" else target
            stack += BREAK + call.cwd if call.words[0] == "pushd" else ""
        path = UNKNOWN if UNKNOWN in call.path(target) else os.path.normpath(call.path(target))
        moved = frozenset({_with(state, {"PWD": path, "OLDPWD": call.cwd, _STACK: stack})})
        certain = NAME in path or path in self._made or os.path.isdir(path)  # noqa: PTH112
        return _Result(moved, _NONE if certain else frozenset({state}), "")

    def _read(self, call: Call, state: State) -> _Result:
        options = Options.of(call.arguments, ["-d", "-p", "-n", "-t", "-u"])
        names = options.operands or ["REPLY"]
        lines = set(call.stdin.splitlines()) if len(names) == 1 and not options.has("-u") else set()
        states = frozenset(_with(state, dict.fromkeys(names, line)) for line in lines or [UNKNOWN])
        return _Result(states, states, "")


def _with(state: State, changes: Mapping[str, str]) -> State:
    return frozenset((dict(state) | dict(changes)).items())


def _least_achieved(states: States) -> States:
    """Of states that differ only in what has succeeded, one that counts on what all of them have."""
    if len(states) < 2:
        return states
    groups: dict[State, list[str]] = {}
    for state in states:
        variables = dict(state)
        numbers = variables.pop(_SUCCEEDED, "")
        groups.setdefault(frozenset(variables.items()), []).append(numbers)
    shared = {state: set.intersection(*(set(it.split()) for it in each)) for state, each in groups.items()}
    return frozenset(
        _with(state, {_SUCCEEDED: " ".join(sorted(numbers, key=lambda it: (len(it), it)))})
        if numbers
        else state
        for state, numbers in shared.items()
    )


def _reads_lines(condition: Node) -> bool:
    name = condition.child_by_field_name("name")
    return name is not None and text_of(name) == "read"


def _prints_nothing_new(words: Sequence[str]) -> bool:
    silent = words in ([], [":"], ["true"], ["cat", "/dev/null"], ["echo", "-n"], ["printf", ""])
    return silent or prints_old_version(words)


def _positional(words: Sequence[str]) -> dict[str, str]:
    numbered = {str(index): words[index] if index < len(words) else UNKNOWN for index in range(10)}
    return numbered | {"@": BREAK.join(words[1:]) if words else UNKNOWN}


def _locals(node: Node) -> Iterator[str]:
    if node.type == "declaration_command" and node.children[0].type in ("local", "declare", "typeset"):
        yield from (text_of(it).partition("=")[0] for it in node.named_children)
    for child in node.named_children:
        yield from _locals(child)


def _merged(states: Iterable[State]) -> State:
    """One state that knows only what all of these agree on."""
    first, *others = states
    agreed = dict(first.intersection(*others))
    return frozenset((name, agreed.get(name, UNKNOWN)) for name, _ in first.union(*others))


def _union(results: Sequence[_Result]) -> _Result:
    if len(results) == 1:
        return results[0]
    outputs = {it.output for it in results}
    return _Result(
        _NONE.union(*(it.ok for it in results)),
        _NONE.union(*(it.failed for it in results)),
        outputs.pop() if len(outputs) == 1 else UNKNOWN,
    )
