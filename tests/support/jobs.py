"""The batch jobs, run in this process with an archive's parts, as their commands run them."""

from functools import partial

from pipelines import indexing
from pipelines.executor import Executor
from pipelines.export import job as export_job
from pipelines.preservation import fixity, rebuild


def executor(archive):
    return Executor(archive.storage, archive.settings.compute)


def verify(archive, options=None, *, repair=False):
    reindex = partial(indexing.index, archive.storage, archive.settings)
    return fixity.verify(executor(archive), options, reindex=reindex, repair=repair)


def rebuild_catalog(archive, *arguments):
    return rebuild.rebuild_catalog(executor(archive), *arguments)


def export(archive, *arguments):
    return export_job.export(archive.storage, archive.view, archive.settings.index, *arguments)
