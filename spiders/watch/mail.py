"""Sends a change by SMTP."""

import os
import smtplib
import ssl
from base64 import b64encode
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from archiver.changes.notice import ChangeNotice
from archiver.errors import Unavailable
from archiver.settings.mail import PASSWORD_VARIABLE, MailSettings

TIMEOUT = 30
NO_SERVER = "No mail server is set. Give mail.host and mail.sender in archive.toml."


def send(address: str, notice: ChangeNotice, settings: MailSettings) -> None:
    """An error never quotes the server, which could repeat the password."""
    if not (settings.host and settings.sender):
        raise Unavailable(NO_SERVER)
    password, domain = os.environ.get(PASSWORD_VARIABLE, ""), settings.sender.partition("@")[2]
    if settings.username and not password:
        raise Unavailable(f"mail.username is set, but ${PASSWORD_VARIABLE} is not.")
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"], message["To"] = settings.sender, address
    # The mail library would decode an encoded word, which can hold a line break.
    message["Subject"] = notice.subject.replace("=?", "=%3F")[:300]
    message["Date"], message["Message-ID"] = formatdate(usegmt=True), f"<{notice.id}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(notice.as_text().encode(errors="replace").decode())
    try:
        with closing(_connect(settings, settings.host, domain)) as server:
            if settings.username:
                _sign_in(server, settings.username, password)
            server.send_message(message, settings.sender, [address])
            # The mail is accepted by now, so a failure must not make it be sent again.
            with suppress(OSError):
                server.quit()
    except smtplib.SMTPAuthenticationError:
        raise Unavailable("The mail server refused the name or the password.") from None
    except smtplib.SMTPRecipientsRefused:
        raise Unavailable("The mail server refused the address.") from None
    except smtplib.SMTPResponseException as error:
        raise Unavailable(f"The mail server answered {error.smtp_code}.") from None
    except smtplib.SMTPNotSupportedError:
        raise Unavailable("The mail server offers no STARTTLS, or no sign-in.") from None
    except ssl.SSLError:
        raise Unavailable("TLS failed. The mail server's certificate may be invalid.") from None
    except (OSError, UnicodeError):
        raise Unavailable("The mail server did not answer.") from None


def _connect(settings: MailSettings, host: str, own_name: str) -> smtplib.SMTP:
    # smtplib's own context checks no certificate.
    context = ssl.create_default_context() if settings.uses_tls else None
    if context and settings.port == smtplib.SMTP_SSL_PORT:
        return smtplib.SMTP_SSL(host, settings.port, own_name, timeout=TIMEOUT, context=context)
    server = smtplib.SMTP(host, settings.port, own_name, TIMEOUT)
    try:
        if context:
            server.starttls(context=context)
    except OSError:
        server.close()
        raise
    return server


def _sign_in(server: smtplib.SMTP, name: str, password: str) -> None:
    if f"{name}{password}".isascii():
        server.login(name, password)
        return
    # smtplib sends only ASCII, where PLAIN (RFC 4616) takes UTF-8.
    server.ehlo_or_helo_if_needed()
    token = b64encode(f"\0{name}\0{password}".encode()).decode()
    code, reply = server.docmd("AUTH", f"PLAIN {token}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)
