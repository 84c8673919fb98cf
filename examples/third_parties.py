"""Whose scripts, fonts and pictures does each site load, and since when?

archiver map examples/third_parties.py:third_parties --type html --status 200
"""

from archiver.urls import registered_domain, site


def third_parties(capture):
    embedded = {registered_domain(site(link.url)) for link in capture.links if link.kind.is_embed}
    for domain in sorted(embedded - {registered_domain(capture.site)}):
        yield {"site": capture.site, "year": int(capture.timestamp[:4]), "third_party": domain}
