"""Rewriting JavaScript, so that it sees the original site's `location` through pywb's wombat."""

import json
import re
from collections.abc import Iterable, Iterator

from pywb.rewrite.regex_rewriters import JSWombatProxyRewriter

from replay.wayback import assets
from replay.wayback.replay_url import MODULE_MODE
from replay.wayback.rewrite.javascript import WORD_START, ScriptOutline, outline
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

#: The start and end of a part of a script, and the text that replaces it.
_Edit = tuple[int, int, str]

_RULES = JSWombatProxyRewriter.rules_factory
#: The global names that wombat replaces. A script that uses none needs no wrapper.
_PROXIED: list[str] = _RULES.local_objs
_MAY_CHANGE = re.compile("|".join([*_PROXIED, "import", "export"]))
#: pywb's rule for `location =` breaks a `const`, a parameter's default and a class field.
_SCRIPT_RULES = [rule for rule in _RULES.rules if r"\blocation\b" not in rule[0]]
#: In a module `this` is never the window.
_MODULE_RULES = [rule for rule in _SCRIPT_RULES if "postMessage" in rule[0]]
_PATTERNS = {
    False: re.compile(
        "|".join(f"(?P<r{n}>{rule[0]})" for n, rule in enumerate(_SCRIPT_RULES)), re.M
    ),
    True: re.compile(f"(?P<r0>{_MODULE_RULES[0][0]})"),
}
#: pywb's patterns take quadratic time on a run of spaces, so they are run between long runs.
_LONG_SPACE = re.compile(r"\s{40,}|\Z")

#: Wombat does not wrap a script again if it finds this name.
_LOOKUP = "_____WB$wombat$assign$function_____"
_PREAMBLE = (
    f"var {_LOOKUP}=n=>globalThis._wb_wombat?.local_init?.(n)||globalThis[n];"
    "globalThis.__WB_pmw||=function(){return this};"
)
#: Assigning to the page's location navigates. Any other variable of that name is left alone.
_SET_LOCATION = (
    "(f=>{try{if(f()&&f()===globalThis.WB_wombat_location)return f()}catch{}return{}})"
    "(()=>location).href="
)
_ASSIGNS_LOCATION = re.compile(rf"{WORD_START}location\s*+=(?![=>])")
_GLOBAL_THIS = re.compile(rf"{WORD_START}globalThis(?=\??\.(?:location|document)\b)")
#: A call, since a bracket at the start of a line would continue the line before.
_WINDOW_PROXY = "Object(globalThis._WB_wombat_obj_proxy||globalThis)"
_MODULE_SYNTAX = re.compile(
    rf"""{WORD_START}(?:import(?:\s*+[{{*"'.]| ++[\w$])"""
    r"|export(?:\s*+[{*]| ++(?:default|const|let|var|class|function|async)\b))"
)
_IMPORT = re.compile(
    rf"""{WORD_START}(?:(?:from|import)\s*+["'](?P<specifier>~++)"""
    r"|(?P<meta>import\.meta\.url\b)|(?P<call>import)\s*+\()"
)
_METHOD_BODY = re.compile(r"[ \t]*+\{")
_URL_SPECIFIER = re.compile(r"\.{0,2}/|https?:", re.I)
#: `import()` stays in the script, where the page's import map applies to it.
_IMPORT_FUNCTION = (
    "function __wb_import(s,o){"
    r"s=String(s).replace(/^.*?\/web\/\d+[a-z]+_\/(?=https?:)/,'');"
    r"return import(/^(\.{0,2}\/|https?:)/i.test(s)?%s+new globalThis.URL(s,%s).href:s,o)}"
)
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:\s*+\{)?', re.S)


class ScriptRewriter:
    """Applies pywb's rules to a script's code, and leaves its strings and comments alone."""

    def __init__(self, url_rewriter: ArchivalUrlRewriter) -> None:
        self.url_rewriter = url_rewriter

    def rewrite_complete(self, script: str, inline_attr: bool = False) -> str:
        """A classic script, in a block that declares wombat's `window` and the like."""
        if inline_attr and script.startswith("javascript:"):
            return "javascript:" + self.rewrite_complete(script.removeprefix("javascript:"), True)
        if not _MAY_CHANGE.search(script):
            return script
        script = _without_hashbang(script)
        parsed = outline(script)
        if parsed and _has_module_syntax(parsed):
            return self._module(script, parsed)
        code = parsed or ScriptOutline(script, {})
        imports, start = self._imports(script, code) if parsed else ([], "")
        if not (proxied := [name for name in _PROXIED if name in code.code]) and not imports:
            return script
        edits, outside = [*_rule_edits(code, is_module=False), *imports], ""
        if parsed:
            shared = _SharedNames(parsed)
            # A `var` cannot stand in a block that declares the same name.
            proxied = [name for name in proxied if name not in shared.variables]
            if not inline_attr:
                edits, outside, start = shared.edits + edits, shared.outside, start + shared.inside
        names = "".join(f'let {name}={_LOOKUP}("{name}");' for name in proxied)
        # The script may end in a comment, and `-->` starts one only on a new line.
        return f"{_PREAMBLE}{outside}{{{names}{{{start}\n{_edited(script, edits)}\n}}}}"

    def rewrite_module(self, script: str) -> str:
        script = _without_hashbang(script)
        parsed = outline(script)
        return self._module(script, parsed) if parsed else script

    def rewrite_import_map(self, text: str) -> str:
        """Its URLs are rewritten as a module's specifiers are, so that the two still match."""

        def string(found: re.Match[str]) -> str:
            if found[1] == "integrity" and found[2]:
                return '"_' + found[0][1:]
            return f'"{self._specifier(found[1])}{found[0][len(found[1]) + 1 :]}'

        return _JSON_STRING.sub(string, text)

    def _module(self, script: str, parsed: ScriptOutline) -> str:
        edits, start = self._imports(script, parsed)
        edits += _rule_edits(parsed, is_module=True)
        declared = {name for each in parsed.declarations() for name in each.names}
        names = [name for name in _PROXIED if name in parsed.code and name not in declared]
        if names or "postMessage" in parsed.code:
            # Unlike a variable, an import has its value even in a cycle of modules.
            source = json.dumps(self.url_rewriter.folder + assets.path("globals.js"))
            start = f"import{{{','.join(names)}}}from{source};{start}"
        return start + _edited(script, edits)

    def _imports(self, script: str, parsed: ScriptOutline) -> tuple[list[_Edit], str]:
        """The edits that point imports into the archive, and the code that they need."""
        edits: list[_Edit] = []
        function, base = "", _literal(self.url_rewriter.base)
        for found in _IMPORT.finditer(parsed.code) if _mentions_modules(parsed) else ():
            if found["specifier"]:
                start, end = found.span("specifier")
                edits.append((start, end, self._specifier(script[start:end])))
            elif found["meta"]:
                edits.append((*found.span(), "__wb_meta.url"))
                function += "" if "__wb_meta" in function else f"var __wb_meta={{url:{base}}};"
            elif not _METHOD_BODY.match(parsed.code, parsed.ends[found.end() - 1]):
                edits.append((*found.span("call"), "__wb_import"))
                if "__wb_import" not in function:
                    prefix = _literal(self.url_rewriter.prefix(MODULE_MODE))
                    function += _IMPORT_FUNCTION % (prefix, base)
        return edits, function

    def _specifier(self, written: str) -> str:
        """Always absolute and in one mode, because a module with two URLs would run twice."""
        specifier = written.replace("\\/", "/")
        if not _URL_SPECIFIER.match(specifier):
            return written
        return self.url_rewriter.rewrite(specifier, MODULE_MODE, True).replace("'", "%27")


class _SharedNames:
    """Keeps a script's top-level names global, although its code is put in a block.

    They are declared before the block, and their declarations become assignments.
    """

    def __init__(self, parsed: ScriptOutline) -> None:
        declarations = list(parsed.declarations())
        functions = {each.names[0] for each in declarations if each.keyword == "function"}
        self.variables = {n for each in declarations if each.keyword == "var" for n in each.names}
        self.edits: list[_Edit] = []
        lifted: dict[str, str] = {}
        for each in declarations:
            start, keyword = each.start, each.keyword
            # In a block, a function and a `var` may not share a name.
            clashes = keyword == "var" and not (each.is_nested or functions.isdisjoint(each.names))
            if keyword == "class":
                end = parsed.end_of_class(start)
                self.edits += [(start, start, f"{each.names[0]}="), (end, end, ";")]
            elif keyword in ("let", "const") or clashes:
                self.edits.append((start, start + len(keyword), "0,"))
            else:
                continue
            lifted |= dict.fromkeys(each.names, "var" if clashes else "let")
        self.outside = "".join(f"{word} {n};" for n, word in lifted.items() if n not in _PROXIED)
        self.inside = "".join(
            f"try{{globalThis.{name}={name}}}catch{{}}" for name in sorted(functions - {*_PROXIED})
        )


def is_module(script: str) -> bool:
    parsed = outline(script) if "import" in script or "export" in script else None
    return parsed is not None and _has_module_syntax(parsed)


def _mentions_modules(parsed: ScriptOutline) -> bool:
    return "import" in parsed.code or "export" in parsed.code


def _has_module_syntax(parsed: ScriptOutline) -> bool:
    return _mentions_modules(parsed) and bool(_MODULE_SYNTAX.search(parsed.code))


def _rule_edits(parsed: ScriptOutline, *, is_module: bool) -> Iterator[_Edit]:
    code, position = parsed.code, 0
    rules = _MODULE_RULES if is_module else _SCRIPT_RULES
    for space in _LONG_SPACE.finditer(code):
        for found in _PATTERNS[is_module].finditer(code, position, space.start() + 1):
            replace = rules[int((found.lastgroup or "")[1:])][1]
            yield *found.span(), replace(found[0], None)
        position = max(space.end() - 1, space.start())
    if "globalThis" in code:
        yield from ((*found.span(), _WINDOW_PROXY) for found in _GLOBAL_THIS.finditer(code))
    if assignments := list(_ASSIGNS_LOCATION.finditer(code)):
        fields = set(parsed.class_members("location"))
        yield from (
            (a.end(), a.end(), _SET_LOCATION) for a in assignments if a.start() not in fields
        )


def _edited(script: str, edits: Iterable[_Edit]) -> str:
    pieces, copied = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        if start >= copied:
            pieces += [script[copied:start], text]
            copied = end
    return "".join(pieces) + script[copied:]


def _without_hashbang(script: str) -> str:
    return "//" + script[2:] if script.startswith("#!") else script


def _literal(text: str) -> str:
    return json.dumps(text).replace("<", "\\u003c")


def for_worker(script: str, url: str, prefix: str, folder: str) -> str:
    """Make a worker load wombat itself. pywb's `JSWorkerRewriter` does not escape the URL."""
    prefix = f"self.location.origin + {json.dumps(prefix)}"
    settings = (
        f'{{prefix: {prefix}, prefixMod: {prefix} + "wkrf_/", originalURL: {json.dumps(url)}}}'
    )
    library = json.dumps(folder + assets.path("wombatWorkers.js"))
    return f"self.importScripts({library}); new WBWombat({settings});\n{_without_hashbang(script)}"


def module_entry(url_rewriter: ArchivalUrlRewriter, *, is_worker: bool) -> str:
    """What is sent for a module that was asked for in another mode: an import of it."""
    worker = [url_rewriter.folder + assets.path("worker.js")] if is_worker else []
    sources = [*worker, url_rewriter.prefix(MODULE_MODE) + url_rewriter.base]
    return "".join(f"import {json.dumps(source)};" for source in sources)
