"""Rewriting JavaScript, so that it sees the original site's `location` through pywb's wombat."""

import json
import re

from pywb.rewrite.regex_rewriters import JSWombatProxyRewriter

from replay.wayback.pointer import Pointer

_USES_WINDOW = re.compile(r"window|self|document|location|top|parent|frames|opener")
_MODULE = re.compile(
    r"""(?:^|[;}])[ \t]{0,8}(?:import ?[{*"']|import [\w$]++ ?(?:,|from)"""
    r"|export ?[{*]|export (?:default|const|let|var|class|function|async)\b)",
    re.M,
)
_SPECIFIER = re.compile(r"""(\b(?:from|import) ?\(?["'])((?:https?:)?/[^"'\s]*+)""")
_TOP_LEVEL = re.compile(r"^(?:const|let|class) ([A-Za-z_$][\w$]*+)", re.M | re.ASCII)
#: pywb's patterns take time by the square of a run of spaces, so they are never shown a long one.
_LONG_SPACE = re.compile(r"(\s{80,})")


class ScriptRewriter(JSWombatProxyRewriter):  # type: ignore[misc]
    def rewrite(self, script: str) -> str:
        pieces = _LONG_SPACE.split(script)
        pieces[::2] = map(super().rewrite, pieces[::2])
        return "".join(pieces)

    def rewrite_complete(self, script: str, inline_attr: bool = False) -> str:
        if inline_attr:
            handler: str = super().rewrite_complete(script, inline_attr=True)
            return handler
        if "import" in script or "export" in script:
            script = self.rewrite_imports(script)
            # pywb wraps a script in a block, where `import` and `export` are errors.
            if _MODULE.search(script):
                return script
        if not _USES_WINDOW.search(script):
            return script
        # That block would also keep from other scripts the names that this one declares.
        shared = "".join(
            f'\n;try{{if(!("{name}" in globalThis))globalThis.{name}={name}}}catch(e){{}}'
            for name in dict.fromkeys(_TOP_LEVEL.findall(script))
        )
        return f"{self.first_buff}\n{self.rewrite(script)}{shared}{self.last_buff}"

    def rewrite_imports(self, script: str) -> str:
        pointer: Pointer = self.url_rewriter
        return _SPECIFIER.sub(lambda found: found[1] + pointer.rewrite(found[2], "mp_"), script)


def for_worker(script: str, url: str, prefix: str, assets: str) -> str:
    """A worker has no page around it, so it loads wombat's small version itself."""
    prefix = f"self.location.origin + {json.dumps(prefix)}"
    settings = (
        f'{{prefix: {prefix}, prefixMod: {prefix} + "wkrf_/", originalURL: {json.dumps(url)}}}'
    )
    library = json.dumps(assets + "wombatWorkers.js")
    return f"self.importScripts({library}); new WBWombat({settings});\n{script}"
