"""The mail server through which the changes of watched pages are sent."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from archiver.model.watch import mailbox
from archiver.settings.section import Section

PASSWORD_VARIABLE = "ARCHIVER_SMTP_PASSWORD"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class MailSettings(Section):
    """The SMTP server that sends the changes of watched pages."""

    host: str | None = Field(
        None, min_length=1, description="The server's name.", examples=["smtp.library.example"]
    )
    port: int = Field(
        587, ge=1, le=65535, description="On 465 TLS begins at once; on any other, by STARTTLS."
    )
    sender: str | None = Field(
        None, description="The address that mail is from.", examples=["archive@library.example"]
    )
    username: str | None = Field(
        None,
        description=f"The name to sign in with. The password is read from ${PASSWORD_VARIABLE}.",
        examples=["archive"],
    )
    tls: bool | None = Field(
        None,
        description="Whether TLS and a valid certificate are required. Unset, they are for every "
        "server but one on the loopback.",
        examples=[True],
    )

    @property
    def uses_tls(self) -> bool:
        return self.host not in _LOOPBACK if self.tls is None else self.tls

    @field_validator("sender")
    @classmethod
    def _check_sender(cls, sender: str | None) -> str | None:
        return None if sender is None else mailbox(sender)

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if self.host and not self.sender:
            raise ValueError("host needs sender too")
        if self.username and not self.uses_tls and self.host not in _LOOPBACK:
            raise ValueError("with tls = false, the password would cross the network unprotected")
        return self
