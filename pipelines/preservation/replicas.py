"""Bringing replicas up to date after a crawl or an import."""

import logging

from archiver.archive import Archive

log = logging.getLogger(__name__)


def catch_up(archive: Archive) -> None:
    """Fill any replica that was down or is new, and say what could not be done."""
    if not archive.storage.stores.replicas:
        return
    from pipelines.preservation import fixity

    findings = fixity.catch_up(archive)
    if copied := sum(finding.repaired for finding in findings):
        log.warning("Replicas were behind, and have been given the files they lacked: %d.", copied)
    if left := {finding.store or "" for finding in findings if not finding.repaired}:
        stores = ", ".join(sorted(left))
        log.warning(
            "Not up to date: %s. To see why and mend, run: archiver verify --repair", stores
        )
