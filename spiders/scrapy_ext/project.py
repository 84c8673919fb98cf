"""Loading and checking the Scrapy settings of a crawl."""

import configparser
import os
import sys
from pathlib import Path
from typing import Any

from scrapy.logformatter import LogFormatter
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.log import configure_logging
from scrapy.utils.misc import load_object

from archiver.errors import UsageError
from pipelines.commit import CommitPipeline
from pipelines.dedup import DedupPipeline
from pipelines.warc import WarcPipeline
from spiders import settings as defaults

_STORING = (DedupPipeline, WarcPipeline, CommitPipeline)


class QuietLogFormatter(LogFormatter):
    """Formats no message for a response, since the crawl keeps its own log."""

    def crawled(self, *_details: Any) -> None:  # type: ignore[override]
        return None


def project_settings(root: Path) -> ScrapySettings:
    """Our settings, then the module in $SCRAPY_SETTINGS_MODULE or in the archive's scrapy.cfg."""
    settings = ScrapySettings()
    settings.setmodule(defaults, priority="project")
    module = os.environ.get("SCRAPY_SETTINGS_MODULE") or _configured_module(root / "scrapy.cfg")
    if module and module != defaults.__name__:
        # As Scrapy does for the folder that holds scrapy.cfg.
        if str(root) not in sys.path:
            sys.path.append(str(root))
        try:
            settings.setmodule(module, priority="project")
        except ImportError as error:
            raise UsageError(f"Cannot import the Scrapy settings {module}: {error}.") from error
    return settings


def apply_settings(settings: ScrapySettings) -> None:
    """Refuse settings under which a crawl would lose data, and set up Scrapy's log if asked to."""
    for name in ("SCHEDULER", "DOWNLOADER"):
        # `issubclass` accepts any scheduler: Scrapy's metaclass looks only at the methods.
        if _load(getattr(defaults, name)) not in getattr(_load(settings[name]), "__mro__", ()):
            raise UsageError(f"The Scrapy setting {name} cannot be replaced. Leave it out.")
    for scheme, ours in defaults.DOWNLOAD_HANDLERS.items():
        # Any other would lose the exact bytes, and would bypass the address guard.
        handler = settings.getdict("DOWNLOAD_HANDLERS").get(scheme)
        if not handler or not issubclass(_load(handler), _load(ours)):
            raise UsageError(f"The download handler for {scheme} must be a subclass of {ours}.")
    for name in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS"):
        _components(settings, name)
    pipelines = _components(settings, "ITEM_PIPELINES")
    places = [[n for n, each in enumerate(pipelines) if issubclass(each, s)] for s in _STORING]
    match places:
        case [[dedup], [warc], [commit]] if dedup < warc == commit - 1:
            pass
        case _:
            raise UsageError(
                "ITEM_PIPELINES must keep DedupPipeline, WarcPipeline and CommitPipeline in that "
                "order, with nothing between the last two. Give yours a number below 1200, or "
                "above 1201."
            )
    if settings["LOG_FILE"] or settings["LOG_LEVEL"] != defaults.LOG_LEVEL:
        configure_logging(settings)


def _configured_module(path: Path) -> str | None:
    config = configparser.ConfigParser()
    try:
        config.read(path, encoding="utf-8")
        return config.get("settings", os.environ.get("SCRAPY_PROJECT", "default"), fallback=None)
    except (configparser.Error, UnicodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


def _components(settings: ScrapySettings, name: str) -> list[type]:
    """The enabled classes of a component setting, in order."""
    for path in settings.getdict(name):
        _load(path)
    numbers = settings.get_component_priority_dict_with_base(name)
    enabled = [key for key in numbers if numbers[key] is not None]
    return [_load(key) for key in sorted(enabled, key=numbers.__getitem__)]


def _load(path: Any) -> Any:
    try:
        return load_object(path)
    except (ImportError, NameError, ValueError) as error:
        raise UsageError(f"Cannot load {path}, from the Scrapy settings: {error}.") from error
