"""Formula text to a tree, with R's precedence. Nothing is ever run as Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from ..errors import FormulaError

MAX_DEPTH = 50
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BINDING = {"|": 1, "&": 2, **dict.fromkeys(COMPARISONS, 3)}
_BINDING |= {"+": 4, "-": 4, "*": 5, "/": 5, ":": 6, "^": 7}
_TRUTH = {"TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}
_QUOTE_IT = "Put backticks around a column label that is not a plain name: `1007_s_at`."
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
      | (?P<word>[\w.]+)
      | (?P<name>`(?:[^`]|``)*`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>\*\*|[=!<>]=|\S)""",
    re.VERBOSE,
)


class Node(NamedTuple):
    """One step of an expression. Sums are flat, with their signs as the value."""

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None

    def walk(self) -> Iterator[Node]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def calls(self, *names: str) -> bool:
        return self.op == "call" and self.value in names


def parse(formula: str) -> tuple[Node, Node]:
    """The two sides of a formula."""
    if not isinstance(formula, str):
        raise FormulaError(
            f"The formula must be text such as 'y ~ .', not {type(formula).__name__}."
        )
    parser = _Parser(formula)
    left = parser.expression(0, 0)
    parser.expect("~", "'~' between the response and the predictors")
    right = parser.expression(0, 0)
    parser.expect("", "'+' or the end")
    return left, right


def show(node: Node) -> str:
    """An expression as tidy text, for names and messages."""
    parts = [show(arg) for arg in node.args]
    match node.op:
        case "name":
            plain = node.value.replace(".", "_").isidentifier()
            return node.value if plain else f"`{node.value}`"
        case "number":
            return f"{node.value:.15g}"
        case "text":
            return f'"{node.value}"'
        case "call" | "group":
            return f"{node.value or ''}({', '.join(parts)})"
        case "keyword":
            return f"{node.value}={parts[0]}"
        case "sum":
            signed = zip(node.value[1:], parts[1:], strict=True)
            rest = "".join(f" {sign} {part}" for sign, part in signed)
            return node.value[0].strip("+") + parts[0] + rest
        case "." | "!":
            return node.op + "".join(parts)
    return (node.op if node.op in "^:" else f" {node.op} ").join(parts)


def arguments(call: Node, names: tuple[str, ...], required: int) -> dict[str, Node]:
    """A call's arguments by name."""
    given: dict[str, Node] = {}
    for arg in call.args:
        if arg.op == "keyword":
            name, arg = arg.value, arg.args[0]
        else:
            name = next((each for each in names if each not in given), None)
        if name not in names or name in given:
            break
        given[name] = arg
    if len(given) < len(call.args) or not set(names[:required]) <= set(given):
        usage = ", ".join([*names[:required], *(f"{n}=" for n in names[required:])])
        raise FormulaError(f"{show(call)} does not fit {call.value}({usage}).")
    return given


def literal(node: Node) -> Any:
    """The number, text or bare word given as a function's option."""
    if node.op not in ("number", "text", "name"):
        raise FormulaError(f"Write a plain number or text in place of {show(node)}.")
    return node.value


class _Parser:
    def __init__(self, formula: str) -> None:
        self.formula = formula
        found = _TOKEN.finditer(formula)
        self.tokens = [(str(m.lastgroup), m.group(), m.start()) for m in found]
        self.tokens += [("end", "", len(formula))] * 2
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        text = self.tokens[self.at + ahead][1]
        return "^" if text == "**" else text

    def take(self, text: str) -> bool:
        found = self.peek() == text
        self.at += found
        return found

    def expect(self, text: str, wanted: str) -> None:
        if not self.take(text):
            self.fail(wanted)

    def fail(self, wanted: str) -> NoReturn:
        _, text, start = self.tokens[self.at]
        before = self.formula[max(0, start - 30) : start].strip()
        raise FormulaError(
            f"The formula needs {wanted} {f'after {before!r}' if before else 'first'}, "
            + (f"but has {text[:30]!r}. {_QUOTE_IT}" if text else "but ends there.")
        )

    def expression(self, floor: int, depth: int) -> Node:
        left = self.operand(depth)
        while (binding := _BINDING.get(op := self.peek(), 0)) > floor:
            depth += 1
            if op in "+-":
                signs, items = ["+"], [left]
                while (sign := self.peek()) in ("+", "-"):
                    self.at += 1
                    signs.append(sign)
                    items.append(self.expression(binding, depth))
                left = Node("sum", tuple(items), "".join(signs))
            else:
                self.at += 1
                left = Node(op, (left, self.expression(binding - (op == "^"), depth)))
        return left

    def operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise FormulaError(
                f"The formula nests more than {MAX_DEPTH} levels deep. "
                "Compute the term as a column of the table instead."
            )
        kind, text, _ = self.tokens[self.at]
        if self.take("("):
            inner = self.expression(0, depth + 1)
            self.expect(")", "')'")
            return Node("group", (inner,))
        if self.take("-") or self.take("+"):
            return Node("sum", (self.expression(_BINDING[":"], depth + 1),), text)
        if self.take("!"):
            return Node("!", (self.expression(_BINDING["&"], depth + 1),))
        if kind in ("symbol", "end") or (kind == "word" and text[0].isdigit()):
            self.fail("a column or a function")
        self.at += 1
        if kind == "number" or text in _TRUTH:
            return Node("number", value=_TRUTH[text] if text in _TRUTH else float(text))
        if kind == "name":
            return Node("name", value=text[1:-1].replace("``", "`"))
        if kind == "text":
            return Node("text", value=text[1:-1])
        if self.take("("):
            return self.call(text, depth + 1)
        return Node(".") if text == "." else Node("name", value=text)

    def call(self, name: str, depth: int) -> Node:
        args: list[Node] = []
        while not self.take(")"):
            if args:
                self.expect(",", "',' or ')'")
            if self.peek(1) == "=":
                keyword = self.peek()
                self.at += 2
                args.append(Node("keyword", (self.expression(0, depth),), keyword))
            else:
                args.append(self.expression(0, depth))
        if name == "Q" and len(args) == 1 and args[0].op == "text":
            return Node("name", value=args[0].value)
        return Node("call", tuple(args), re.sub(r"^(np|numpy)\.", "", name))
