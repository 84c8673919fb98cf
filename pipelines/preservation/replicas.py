"""Bringing replicas up to date after a crawl or an import."""

import logging

from pipelines.executor import Executor

log = logging.getLogger(__name__)


def catch_up(executor: Executor) -> None:
    """Copy missing files to any replica that was down or is new, and log what failed."""
    if not executor.storage.stores.replicas:
        return
    from pipelines.preservation import fixity

    findings = fixity.fill_replicas(executor)
    if copied := sum(finding.repaired for finding in findings):
        log.warning("Replicas were behind, and have been given the files they lacked: %d.", copied)
    if behind := {finding.store or "" for finding in findings if not finding.repaired}:
        stores = ", ".join(sorted(behind))
        log.warning(
            "Not up to date: %s. To see why and repair, run: archiver verify --repair", stores
        )
