"""Scrapy's settings. Those that an operator changes are in archive.toml.

Our item pipelines are in `ITEM_PIPELINES_BASE`, so that a project's `ITEM_PIPELINES` adds to them.
"""

BOT_NAME = "archiver"
SPIDER_MODULES = ["spiders.national"]
COMMANDS_MODULE = "spiders.commands.for_scrapy"
TWISTED_REACTOR_ENABLED = False

SCHEDULER = "spiders.scrapy_ext.scheduler.FrontierScheduler"
DOWNLOADER = "spiders.scrapy_ext.downloader.DirectDownloader"
# Scrapy's own handlers lose the bytes as served, and some of them read local files.
DOWNLOAD_HANDLERS_BASE: dict[str, str] = {}
DOWNLOAD_HANDLERS = dict.fromkeys(
    ("http", "https"), "spiders.scrapy_ext.handler.HttpDownloadHandler"
)
# Above Scrapy's customary 0 to 1000, so that a project's pipelines run before an item is stored.
ITEM_PIPELINES_BASE = {
    "pipelines.dedup.DedupPipeline": 1100,
    "pipelines.warc.WarcPipeline": 1200,
    "pipelines.commit.CommitPipeline": 1201,
}

# The frontier handles redirects, retries and robots.txt, so that all of them are archived.
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
# Among the extensions are two consoles that would run anyone's code.
EXTENSIONS_BASE: dict[str, int] = {}
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# The scheduler sends one request to a site, and the HTTP client limits the sockets.
CONCURRENT_REQUESTS = 0
LOG_FORMATTER = "spiders.scrapy_ext.project.QuietLogFormatter"
LOG_LEVEL = "WARNING"
