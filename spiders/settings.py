"""Scrapy's settings. Those that an operator changes are in archive.toml."""

BOT_NAME = "archiver"
SPIDER_MODULES = ["spiders.national"]
COMMANDS_MODULE = "spiders.commands.for_scrapy"
TWISTED_REACTOR_ENABLED = False

SCHEDULER = "spiders.scrapy_ext.engine.FrontierScheduler"
DOWNLOADER = "spiders.scrapy_ext.engine.DirectDownloader"
# Scrapy's own handlers lose the bytes as served, and some of them read local files.
DOWNLOAD_HANDLERS_BASE: dict[str, str] = {}
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "spiders.scrapy_ext.engine.ExactHandler")
ITEM_PIPELINES = {
    "pipelines.dedup.DedupPipeline": 100,
    "pipelines.warc.WarcPipeline": 200,
    "pipelines.commit.CommitPipeline": 300,
}

# Redirects, retries and robots.txt are the frontier's business, so that all of them are archived.
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
# Among the extensions are two consoles that would run anyone's code.
EXTENSIONS_BASE: dict[str, int] = {}
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# The scheduler sends one request to a site, and the client caps the sockets.
CONCURRENT_REQUESTS = 0
LOG_FORMATTER = "spiders.scrapy_ext.engine.QuietLog"
LOG_LEVEL = "WARNING"
