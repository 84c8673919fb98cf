"""How known URLs are fetched again."""

from archiver.settings.section import Section


class RefreshSettings(Section):
    """How known URLs are fetched again."""
