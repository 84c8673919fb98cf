"""How long is each page, and in what language?

archiver map examples/word_counts.py:word_counts --type html --status 200 -o words.parquet
"""


def word_counts(capture):
    yield {
        "url": capture.url,
        "timestamp": capture.timestamp,
        "title": capture.title,
        "language": capture.language,
        "words": len(capture.text.split()),
    }
