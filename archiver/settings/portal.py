"""How the portal looks."""

from pydantic import Field, field_validator

from archiver.settings.section import Section, Words


class PortalSettings(Section):
    """The portal's name, theme and languages. Paths are relative to the archive's folder."""

    name: str | dict[str, str] | None = Field(
        None,
        description="The archive's name: one text, or a table of texts by language.",
        examples=[{"pt": "Arquivo da Web Portuguesa", "en": "Portuguese Web Archive"}],
    )
    notice: str | dict[str, str] | None = Field(
        None,
        description="A line shown at the top of every portal page, written like the name.",
        examples=["The reading room is closed on Mondays."],
    )
    logo: str | None = Field(
        None, description="A picture to show beside the name.", examples=["logo.svg"]
    )
    accent: str = Field(
        "#17457a",
        pattern=r"^#[0-9a-fA-F]{6}$",
        description="The colour of links, buttons and charts. White text must be legible on it.",
    )
    templates: str | None = Field(
        None,
        description="A folder of Jinja templates, each replacing the portal's own of that name.",
        examples=["templates"],
    )
    translations: str | None = Field(
        None,
        description="A folder of gettext catalogs, such as ro.po, that add or reword languages.",
        examples=["translations"],
    )
    languages: Words | None = Field(
        None,
        description="The languages offered, the default first. Unset, they are those of "
        "scope.languages that have a catalog, then English, then all others that have one.",
        examples=[["pt", "en"]],
    )
    other_archives: dict[str, str] = Field(
        default_factory=dict,
        description="Archives to suggest for a URL that this one lacks: each one's name, and its "
        "address with {timestamp} and {url} in place.",
    )
    nominations: bool = Field(
        True, description="Whether visitors may propose sites, which writes to the store."
    )
    save: bool = Field(
        False,
        description="Whether visitors may save a page now. `archiver serve` then starts a process "
        "that fetches their pages.",
    )
    saves_per_hour: int = Field(
        20, ge=1, description="How many pages one client may ask to save in an hour."
    )
    search_log_days: int = Field(
        90,
        ge=0,
        le=36500,
        description="For how many days to count what people search for. With 0, nothing is kept.",
    )

    @field_validator("other_archives")
    @classmethod
    def _check_addresses(cls, archives: dict[str, str]) -> dict[str, str]:
        for name, address in archives.items():
            if not address.startswith(("http://", "https://")):
                raise ValueError(
                    f"the address of {name} must look like "
                    "https://archive.example/web/{timestamp}/{url}"
                )
        return archives
