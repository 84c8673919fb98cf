"""Telling webhooks and mail servers of changes. The captures are imported, and nothing crawls."""

import json
import ssl
from dataclasses import replace
from datetime import timedelta

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from archiver import Archive
from archiver.errors import Unavailable, UsageError
from archiver.model import dates
from archiver.model.watch import Recipient, mailbox
from archiver.ops.erasure import plan
from archiver.storage import watches
from pipelines.rewriting import erase
from spiders.watch import check, deliveries, webhook
from tests.support.dns import NameServer
from tests.support.mail import mail_server
from tests.support.searching import page
from tests.support.warcs import add_pages
from tests.support.web import Web, endless, response

URL, HOOK = "http://vila.pt/aviso", "http://chat.example/hook/s3cret"
PASSWORD = "palavra-passe só nossa"
STATES = {"2001": "fechada", "2002": "reaberta", "2003": "demolida"}


def watched(archive, *recipients, years=("2001", "2002")):
    """A watch that has seen the page of each year."""
    text = "<p>A ponte foi {}.</p><p class=tempo>{} graus</p>"
    add_pages(archive, "all", [page(URL, text.format(STATES[y], y), when=y) for y in years])
    storage = archive.storage
    watch = watches.add(storage, URL, lambda w: replace(w, recipients=recipients, ignore=".tempo"))
    for capture in archive.captures(URL):
        watch = check.examine(storage, archive.settings, watch, capture, dates.now())
    return watch


def deliver(archive, watch, **options):
    """The errors. Each call opens the archive anew, as a restart does."""
    with Archive.open(archive.root) as opened:
        tries = deliveries.deliver(opened.views, opened.settings, watch.id, **options)
        return [error for _, error in tries]


def posted(web):
    return [json.loads(request.body) for request in web.log]


def files_with(archive, text):
    files = filter(lambda path: path.is_file(), archive.root.rglob("*"))
    return [path for path in files if text.encode() in path.read_bytes()]


def test_a_delivery_is_retried_in_order_and_then_never_repeated(archive, web):
    watch = watched(archive, Recipient(HOOK), years=STATES)
    web.page(HOOK, status=503)
    assert deliver(archive, watch) == deliver(archive, watch) == ["The webhook answered 503."]
    web.page(HOOK, status=200)
    assert deliver(archive, watch) == []
    assert deliver(archive, watch, at_once=True) == ["", ""]
    assert deliver(archive, watch, at_once=True) == []
    *tries, second = posted(web)
    assert tries == [tries[0]] * 3 and second["id"] != tries[0]["id"]
    assert tries[0]["diff"] == "- A ponte foi fechada.\n+ A ponte foi reaberta."
    assert second["old"]["link"] == f"http://127.0.0.1:8081/web/20020615120000/{URL}"
    assert second["new"]["link"] == f"http://127.0.0.1:8081/web/20030615120000/{URL}"


def test_a_failing_recipient_has_a_bounded_queue_and_holds_up_no_other(archive, web, monkeypatch):
    monkeypatch.setattr(check, "MAX_WAITING", 1)
    monkeypatch.setattr(deliveries, "GIVE_UP_AFTER", timedelta(seconds=-1))
    watch = watched(archive, Recipient("http://gone.example/"), Recipient(HOOK), years=STATES)
    web.page(HOOK)
    assert sorted(deliver(archive, watch)) == ["", "The webhook answered 502."]
    assert {each["diff"] for each in posted(web)} == {
        "- A ponte foi fechada.\n+ A ponte foi demolida."
    }
    after = watches.get(archive.storage, watch.id)
    assert (after.deliveries, after.undelivered) == ((), 1)


def test_text_that_a_rule_has_hidden_since_the_change_is_not_sent(make_archive, web):
    with mail_server() as box:
        archive = make_archive(box.settings | {"portal.languages": "en"})
        watch = watched(archive, Recipient(HOOK), Recipient("ana@vila.pt"))
        archive.rulebook.block(URL, until="2001", networks=["127.0.0.0/8"], reason="deposit")
        web.page(HOOK)
        assert deliver(archive, watch) == ["", ""]
    (sent,), text = posted(web), box.messages[0].get_content()
    assert (sent["restricted"], sent["diff"]) == (True, None)
    assert "An access rule hides the text" in text and "ponte" not in f"{sent}{text}"


@pytest.mark.slow
def test_an_erasure_leaves_nothing_in_the_deliveries(archive, web):
    watch = watched(archive, Recipient(HOOK), years=STATES)
    storage, stored = archive.storage, archive.root / "store/watches" / f"{watch.id}.json"
    assert "ponte" not in stored.read_text()
    order = {"url": URL, "reason": "a court's order", "author": "ana"}
    erase(storage, archive.settings, plan(storage, since="2003", **order))
    assert "20030615" not in stored.read_text()
    assert len(watches.get(storage, watch.id).deliveries) == 1
    erase(storage, archive.settings, plan(storage, **order))
    assert "vila" not in stored.read_text()
    assert (watches.every(storage), deliver(archive, watch), web.log) == ([], [], [])


def test_mail_goes_by_starttls_with_a_password_that_is_kept_nowhere(
    make_archive, monkeypatch, tmp_path
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def signs_in(server, session, envelope, mechanism, given):
        is_right = (given.login, given.password) == (b"arquivo", PASSWORD.encode())
        return AuthResult(success=is_right, handled=False)

    options = {"require_starttls": True, "auth_required": True, "authenticator": signs_in}
    with mail_server(tls_context=context, **options) as box:
        archive = make_archive(box.settings | {"mail.tls": True, "mail.username": "arquivo"})
        watch, errors = watched(archive, Recipient("ana@vila.pt")), []
        for name, value, refusal in (
            ("ARCHIVER_SMTP_PASSWORD", "errada", None),
            ("SSL_CERT_FILE", str(tmp_path / "ca.pem"), None),
            ("ARCHIVER_SMTP_PASSWORD", PASSWORD, "451 Later"),
            ("ARCHIVER_SMTP_PASSWORD", PASSWORD, None),
        ):
            monkeypatch.setenv(name, value)
            box.refusal = refusal
            errors += deliver(archive, watch, at_once=True)
            assert files_with(archive, "palavra-passe só") == files_with(archive, "errada") == []
    assert errors == [
        "TLS failed. The mail server's certificate may be invalid.",
        "The mail server refused the name or the password.",
        "The mail server answered 451.",
        "",
    ]
    (message,) = box.messages
    assert message["Subject"] == f"{URL} foi alterada"
    assert "+ A ponte foi reaberta." in message.get_content()


def test_a_webhook_from_the_console_reaches_no_private_address(make_archive, web):
    with NameServer() as dns, Web() as intranet:
        dns.names["chat.example"] = ["127.0.0.1"]
        settings = make_archive({"crawl.proxy": None, "crawl.dns_servers": dns.address}).settings
        for host in ("127.0.0.1", "localhost", "2130706433", "chat.example"):
            address = f"http://{host}:{intranet.port}/hook"
            with pytest.raises((UsageError, Unavailable), match="private network"):
                webhook.post(Recipient.webhook(address, is_trusted=False), {"id": 1}, settings)
        assert intranet.log == []
        intranet.redirect(address, f"{web.proxy}/", 307)
        with pytest.raises(Unavailable, match="answered 307"):
            webhook.post(Recipient.webhook(address, is_trusted=True), {"id": 1}, settings)
        assert (intranet.asked, web.log) == ([address], [])


def test_a_bad_certificate_or_an_endless_answer_fails_the_delivery(archive, web, monkeypatch):
    web.page("https://chat.example/hook")
    with pytest.raises(Unavailable, match="TLS failed"):
        webhook.post(Recipient("https://chat.example/hook"), {"id": 1}, archive.settings)
    assert web.log == []
    web.answer(HOOK, endless(response(headers={"Content-Length": None}), b"x" * 1000, 0.01))
    webhook.post(Recipient(HOOK), {"id": 1}, archive.settings)
    monkeypatch.setattr(webhook, "TIMEOUT", 0.5)
    web.answer(HOOK, endless(b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", 0.02))
    with pytest.raises(Unavailable, match="did not answer"):
        webhook.post(Recipient(HOOK), {"id": 1}, archive.settings)


def test_addresses_as_people_type_them():
    for typed in (" ana@vila.pt ", "Ana <ana@VILA.pt>", "mailto:ana@vila.pt"):
        assert mailbox(typed) == "ana@vila.pt"
    assert mailbox("ana@évora.pt") == "ana@xn--vora-9oa.pt"
    for typed in ("", "ana", "ana@", "a@b.pt\nBcc: c", "a@b.pt c@d.pt", "a b@c.pt", "a@..pt"):
        with pytest.raises(UsageError, match="not an e-mail address"):
            mailbox(typed)
    for typed in ("chat.example/s3cret", "ftp://a.pt/s3cret", "http://a:s3cret@a.pt/", "http://"):
        with pytest.raises(UsageError) as refusal:
            Recipient.webhook(typed, is_trusted=True)
        assert "s3cret" not in str(refusal.value)
