"""The crawler's own Scrapy settings, with one component of each kind added."""

from spiders.settings import *  # noqa: F403

DOWNLOADER_MIDDLEWARES = {"library.components.PolicyMiddleware": 500}
SPIDER_MIDDLEWARES = {"library.components.DataLinkMiddleware": 500}
ITEM_PIPELINES = {"library.components.NoVideoPipeline": 300}
EXTENSIONS = {"library.components.TitleLog": 500}

LIBRARY_CONTACT = "web@library.example"
LIBRARY_TITLE_LOG = "titles.jsonl"
