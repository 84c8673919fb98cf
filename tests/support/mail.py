"""A real SMTP server on loopback."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.tools import free_port


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self.messages = []
        #: The answer to each message, if it is to be refused.
        self.refusal = None

    @property
    def settings(self):
        return {"mail.host": "127.0.0.1", "mail.port": self.port, "mail.sender": "a@arquivo.pt"}

    async def handle_DATA(self, server, session, envelope):
        if not self.refusal:
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            assert envelope.rcpt_tos == [message["To"]]
            self.messages.append(message)
        return self.refusal or "250 OK"


@contextmanager
def mail_server(**options):
    box = Mailbox()
    controller = Controller(
        box, "127.0.0.1", box.port, server_hostname="mail.test", ready_timeout=60, **options
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()
