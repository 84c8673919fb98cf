"""A recurring job."""

from archiver.settings.section import Section


class JobSettings(Section):
    """A recurring job."""
