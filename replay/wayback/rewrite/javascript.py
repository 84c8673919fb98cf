"""Reads as much of a script's syntax as rewriting needs: literals, brackets and top-level names.

A full parser would need many times the script's size in memory, on a public route.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

#: Bytes outside ASCII are surrogates here.
NAME = r"[A-Za-z_$\udc80-\udcff][\w$\udc80-\udcff]*+"
#: Not inside another name, and not a property.
WORD_START = r"(?<![\w$#])(?<!(?<!\.\.)\.)"

#: Bounds the memory that one script takes.
_MAX_TOKENS = 3_000_000

_TOKEN = re.compile(
    r"""[(){}\[\]`]|"(?:[^"\\\n]++|\\\r?.)*+"?|'(?:[^'\\\n]++|\\\r?.)*+'?"""
    r"|/(?:/[^\r\n]*+|\*.*?(?:\*/|\Z))?|<!--[^\r\n]*+",
    re.S,
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(`|\$\{)", re.S)
_REGEX_BODY = re.compile(r"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++(?=/)")
_BEFORE_REGEX = re.compile(
    rf"(?:[(\[{{}},;:?=<>!&|^~*%]|(?<![+-])[+-]|\.\.\.|\A|{WORD_START}"
    r"(?:return|typeof|case|in|of|void|delete|throw|else|do|yield|await|default))\Z"
)
_CONDITION = re.compile(rf"{WORD_START}(?:if|for|while|with)\s*\Z")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "`": "}"}

_STATEMENT = re.compile(
    rf"[(\[{{]|{WORD_START}(?:(?P<control>if|for|while|switch|catch|with)\s*+(?=\()"
    r"|(?P<block>else|try|finally|do|catch)\s*+(?=\{)"
    r"|(?P<keyword>var|let|const)(?![\w$])"
    rf"|(?P<named>class(?=\s)|(?:async\s++)?function(?![\w$])\s*+\*?)\s*+(?P<name>{NAME})"
    r"|import(?![\w$])(?P<imported>[\w$\s,*{}]*+))"
)
_BLOCK = re.compile(r"\s*+\{")
_OPENER = re.compile(r"[(\[{]")
_BINDING = re.compile(
    rf"""\s*+(?:\.\.\.\s*+|(?:[\w$]++|["']~*+["'])\s*+:\s*+)?(?:({NAME})|([\[{{]))"""
)
#: A bracket, or the end of a declarator. A line break is one if a new statement follows it.
_IN_DECLARATOR = re.compile(
    r"""[(\[{,;})\]]|(?<=[\w$)\]}"'`/])[ \t\r]*+\n\s*+(?=[\w$!"'])(?!in(?:stanceof)?\b)"""
)
_BEFORE_STATEMENT = re.compile(r"""(?:\A|[;}]|\b(?:export|default)|[\w$)\]"'`][ \t\r]*\n)\s*\Z""")
_CLASS = re.compile(rf"{WORD_START}class(?![\w$])[^{{}};:=]{{0,200}}+\{{")


@dataclass(frozen=True, slots=True)
class Declaration:
    """A statement that declares names in a script's outermost scope."""

    #: `var`, `let`, `const`, `class`, `function` or `import`.
    keyword: str
    names: list[str]
    #: Where its keyword starts.
    start: int
    #: A `var` inside a block or the head of a loop.
    is_nested: bool = False


@dataclass(frozen=True, slots=True)
class ScriptOutline:
    """A script with its comments and literals blanked out, and its brackets paired."""

    #: As long as the script. Comments are spaces, and the text of literals is `~`.
    code: str
    #: The position after each opening bracket's partner.
    ends: dict[int, int]

    def declarations(self) -> Iterator[Declaration]:
        code, position, nested_until, entered = self.code, 0, 0, set()
        while found := _STATEMENT.search(code, position):
            start, position = found.span()
            is_nested = start < nested_until
            if start in entered:
                nested_until = max(nested_until, self.ends[start])
            elif start in self.ends:
                position = self.ends[start]
            elif found["block"]:
                entered.add(position)
            elif found["control"]:
                entered.add(position)
                if block := _BLOCK.match(code, self.ends[position]):
                    entered.add(block.end() - 1)
            elif found["keyword"] == "var" or (found["keyword"] and not is_nested):
                names, position = self._bound_names(position)
                if names:
                    yield Declaration(found["keyword"], names, start, is_nested)
            elif found["imported"]:
                names = re.findall(
                    rf"(?<![\w$])(?!as\b|from\b){NAME}(?!\s++as\b)", found["imported"]
                )
                yield Declaration("import", names, start)
            elif found["named"] and not is_nested and self._starts_statement(start):
                keyword = "class" if found["named"] == "class" else "function"
                yield Declaration(keyword, [found["name"]], start)

    def end_of_class(self, start: int) -> int:
        while found := _OPENER.search(self.code, start):
            start = self.ends[found.start()]
            if found[0] == "{":
                break
        return start

    def class_members(self, name: str) -> Iterator[int]:
        """Where `name` stands directly in the body of a class."""
        member = re.compile(rf"[(\[{{]|\b{name}\b")
        for head in _CLASS.finditer(self.code):
            position, end = head.end(), self.ends.get(head.end() - 1, 0)
            while found := member.search(self.code, position, end):
                position = self.ends.get(found.start(), found.end())
                if found[0] == name:
                    yield found.start()

    def _starts_statement(self, start: int) -> bool:
        before = start
        while before and self.code[before - 1].isspace():
            before -= 1
        gap = "\n" if "\n" in self.code[before:start] else ""
        return bool(_BEFORE_STATEMENT.search(self.code[max(before - 8, 0) : before] + gap))

    def _bound_names(self, start: int) -> tuple[list[str], int]:
        """The names in a list of declarators, with those in its patterns, and the list's end."""
        names, ends, lists = [], [], [start]
        for position in lists:
            while True:
                if binding := _BINDING.match(self.code, position):
                    if binding[1]:
                        names.append(binding[1])
                    else:
                        lists.append(binding.end())
                    position = self.ends.get(binding.end() - 1, binding.end())
                while (found := _IN_DECLARATOR.search(self.code, position)) and (
                    found.start() in self.ends
                ):
                    position = self.ends[found.start()]
                if not found or found[0] != ",":
                    break
                position = found.end()
            ends.append(found.start() if found else len(self.code))
        return names, ends[0]


def outline(script: str) -> ScriptOutline | None:
    """None if the script's brackets or literals do not close, or are too many."""
    pieces: list[str] = []
    ends: dict[int, int] = {}
    opened: list[tuple[int, str]] = []
    comments: dict[int, int] = {}
    copied = position = last_opened = tokens = 0

    def blank(start: int, end: int, filler: str = "~") -> None:
        nonlocal copied
        pieces.extend((script[copied:start], filler * (end - start)))
        copied = end

    while token := _TOKEN.search(script, position):
        if (tokens := tokens + 1) > _MAX_TOKENS:
            return None
        start, position = token.span()
        char = script[start]
        if char in "([{":
            opened.append((start, char))
            continue
        if char in ")]}":
            if not opened or _CLOSERS[opened[-1][1]] != char:
                return None
            last_opened, char = opened.pop()
            ends[last_opened] = position
        elif char in "\"'":
            is_closed = position - start > 1 and script[position - 1] == char
            blank(start + 1, position - is_closed)
        elif position - start > 1:
            comments[position] = start
            blank(start, position, "\n" if "\n" in token[0] else " ")
        elif char == "/" and _starts_regex(script, start, comments, last_opened):
            if not (body := _REGEX_BODY.match(script, position)):
                return None
            blank(*body.span())
            position = body.end() + 1
        if char == "`":
            if not (text := _TEMPLATE_TEXT.match(script, position)):
                return None
            blank(position, text.end() - 1)
            position = text.end()
            if text[1] != "`":
                opened.append((position - 1, "`"))
    return None if opened else ScriptOutline("".join(pieces) + script[copied:], ends)


def _starts_regex(script: str, end: int, comments: dict[int, int], last_opened: int) -> bool:
    """Whether a slash starts a regular expression, to judge by the token before it."""
    while end and (end in comments or script[end - 1].isspace()):
        end = comments.get(end, end - 1)
    if end and script[end - 1] == ")":
        return bool(_CONDITION.search(script, max(last_opened - 10, 0), last_opened))
    return bool(_BEFORE_REGEX.search(script, max(end - 7, 0), end))
