"""Rewriting JavaScript, so that it sees the original site's `location` through pywb's wombat."""

import json
import re

from pywb.rewrite.regex_rewriters import JSWombatProxyRewriter

from replay.wayback.rewrite.urls import ArchivalUrlRewriter

#: The global names that pywb's wrapper replaces. A script that uses none needs no wrapper.
_USES_WINDOW = re.compile("|".join(JSWombatProxyRewriter.rules_factory.local_objs))
_MODULE = re.compile(
    r"""(?:^|[;}])[ \t]{0,8}(?:import ?[{*"']|import [\w$]++ ?(?:,|from)"""
    r"|export ?[{*]|export (?:default|const|let|var|class|function|async)\b)",
    re.M,
)
_LINK = r"""((?:https?:)?/[^"'\s]*+)"""
_STATIC_IMPORT = re.compile(rf"""(\b(?:from|import) ?["']){_LINK}""")
_DYNAMIC_IMPORT = re.compile(rf"""((?<![\w$.])import ?\(["']){_LINK}""")
_DECLARATION = re.compile(
    r"^([ \t]*+)(var|const|let|class|async function\*?|function\*) ([A-Za-z_$][\w$]*+)", re.M | re.A
)
_FIRST_INDENT = re.compile(r"^[ \t]*+(?=[\w$(!;'\"])", re.M)
#: The first statement fails, harmlessly, if the name was only declared inside a function.
_EXPORT_GLOBAL = (
    '\n;try{NAME;"NAME" in globalThis||Object.defineProperty(globalThis,"NAME",'
    "{get:()=>NAME,set:_value_=>{NAME=_value_},configurable:true})}catch(_){}"
)
#: pywb's patterns take quadratic time on a run of spaces, so long runs are split out first.
_LONG_SPACE = re.compile(r"(\s{80,})")


class ScriptRewriter(JSWombatProxyRewriter):  # type: ignore[misc]
    """pywb's script rewriter, extended to modules and to names that scripts share."""

    def rewrite(self, script: str) -> str:
        pieces = _LONG_SPACE.split(script)
        pieces[::2] = map(super().rewrite, pieces[::2])
        return "".join(pieces)

    def rewrite_complete(self, script: str, inline_attr: bool = False) -> str:
        if script.startswith("javascript:"):
            link: str = super().rewrite_complete(script, inline_attr=True)
            return link
        # pywb wraps a script in a block, where `import` and `export` are errors.
        if ("import" in script or "export" in script) and _MODULE.search(script):
            return self.rewrite_module(script)
        if "import" in script:
            script = _DYNAMIC_IMPORT.sub(self._rewrite_import, script)
        if not _USES_WINDOW.search(script):
            return script
        opening, shared = self.first_buff, ""
        for name, keyword in _top_level_names(script).items():
            if keyword != "var":
                # The block would hide this name from the page's other scripts.
                shared += "" if inline_attr else _EXPORT_GLOBAL.replace("NAME", name)
            elif name in self.local_objs:
                # The block declares it too, and both together are a syntax error.
                opening = re.sub(rf"let {name} = .*", "", opening)
        return f"{opening}\n{self.rewrite(script)}{shared}{self.last_buff}"

    def rewrite_module(self, script: str) -> str:
        return _STATIC_IMPORT.sub(
            self._rewrite_import, _DYNAMIC_IMPORT.sub(self._rewrite_import, script)
        )

    def _rewrite_import(self, found: re.Match[str]) -> str:
        url_rewriter: ArchivalUrlRewriter = self.url_rewriter
        return found[1] + url_rewriter.rewrite(found[2])


def _top_level_names(script: str) -> dict[str, str]:
    """Top-level names and their keywords, recognized by having the first line's indentation."""
    first = _FIRST_INDENT.search(script)
    indents = ("", first[0] if first else "")
    return {name: word for indent, word, name in _DECLARATION.findall(script) if indent in indents}


def for_worker(script: str, url: str, prefix: str, assets: str) -> str:
    """Make a worker load wombat itself. pywb's `JSWorkerRewriter` does not escape the URL."""
    prefix = f"self.location.origin + {json.dumps(prefix)}"
    settings = (
        f'{{prefix: {prefix}, prefixMod: {prefix} + "wkrf_/", originalURL: {json.dumps(url)}}}'
    )
    library = json.dumps(assets + "wombatWorkers.js")
    return f"self.importScripts({library}); new WBWombat({settings});\n{script}"
