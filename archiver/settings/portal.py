"""How the portal looks."""

from archiver.settings.section import Section


class PortalSettings(Section):
    """How the portal looks."""
