"""Filling in a site's login form in Chromium. Only the cookies are kept: nothing is archived."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator, Page

from archiver.errors import ArchiverError
from archiver.model.crawl_log import FetchFailure
from archiver.model.logins import Login, LoginCookie, is_under
from archiver.settings import Settings
from archiver.urls import site as host_of
from spiders.browser.chromium import Chromium
from spiders.browser.proxy import RecordingProxy
from spiders.browser.request import BrowserRequest
from spiders.browser.response import ProxyResponse
from spiders.browser.visit import MAX_REQUESTS
from spiders.fetch import guard
from spiders.fetch.client import HttpClient
from spiders.fetch.request import standard_headers, user_agent
from spiders.fetch.result import FailedFetch
from spiders.logins.signed_out import has_text

_PASSWORD = "input[type=password]:not([autocomplete=new-password]):visible"
_NAMED = "[autocomplete~=username], [type=email], [name*=user i], [name*=mail i], [name*=login i]"
_TEXT = "[type=text], [type=email], [type=tel], :not([type])"
#: The last text field before the password, which leaves out a search box at the top of the page.
_BEFORE = (
    "xpath=preceding::input[not(@type) or @type='text' or @type='email' or @type='tel']"
    " >> visible=true"
)
#: A button with `type=button` there mostly shows the password.
_BUTTON_AFTER = "xpath=following::*[self::button[not(@type)] or @type='submit'] >> visible=true"
#: How long a field may take to appear, and the pause in requests at which a page has settled.
_FIELD_SECONDS, _QUIET_SECONDS = 20, 1.0
_POLL_SECONDS = 0.1
_REFUSED, _FAILED = 403, 502


class SignInFailed(ArchiverError):
    """A login form gave no session. The message holds nothing that was typed or sent."""


class FormTraffic:
    """Passes on the form's requests, through the address guard, and keeps none.

    Once typing has begun, they go only to the site and to the form's own host.
    """

    def __init__(
        self, client: HttpClient, settings: Settings, scratch: Path, site: str, login: Login
    ) -> None:
        self._client, self._scratch, self._site, self._login = client, scratch, site, login
        self._form_url = login.form_url or ""
        agent = user_agent(settings.crawl.user_agent, settings.archive.contact)
        lines = standard_headers(agent, settings.scope.languages).splitlines()
        self._headers = tuple(
            (name, value) for name, _, value in (x.partition(": ") for x in lines)
        )
        self.has_typed = self.has_posted = False
        #: Why the form's page, or its last post, failed.
        self.failure: str | None = None
        self._count = self._pending = 0
        self._has_page = False
        self._last = time.monotonic()

    def may_get_password(self, url: str) -> bool:
        host = host_of(url)
        is_own = is_under(host, self._site) or host == host_of(self._form_url)
        return is_own and (url.startswith("https:") or bool(self._login.allow_http))

    async def settle(self) -> None:
        self._last = start = time.monotonic()
        while self._pending or time.monotonic() < self._last + _QUIET_SECONDS:
            if time.monotonic() > start + _FIELD_SECONDS:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def respond(self, request: BrowserRequest) -> ProxyResponse:
        self._count += 1
        if request.is_from_browser or self._count > MAX_REQUESTS:
            return ProxyResponse(_REFUSED)
        if self.has_typed and not self.may_get_password(request.url):
            if request.is_navigation and request.method == "POST":
                self.failure = f"It posts to {_origin(request.url)}, which may not get the password"
            return ProxyResponse(_REFUSED)
        self._pending += 1
        self.has_posted |= request.method == "POST"
        try:
            return await self._send(request)
        finally:
            self._pending, self._last = self._pending - 1, time.monotonic()

    async def _send(self, request: BrowserRequest) -> ProxyResponse:
        is_own = self.may_get_password(request.url)
        is_site = is_own and is_under(host_of(request.url), self._site)
        is_named = guard.endpoint(request.url) == guard.endpoint(self._form_url)
        fetch = await self._client.send(
            request.forwarded((*self._headers, *(self._login.headers if is_site else ()))),
            private_ok=is_named and guard.names_private_address(self._form_url),
            uses_login=False,
            needs_valid_tls=is_own and not self._login.allow_http,
            will_retry=True,
        )
        # What goes wrong in a frame, or in the page after the post, says nothing of the login.
        is_post = request.method == "POST"
        is_step = is_own and request.is_navigation and (is_post or not self._has_page)
        if isinstance(fetch, FailedFetch):
            if is_step:
                cause = fetch.detail if fetch.failure is FetchFailure.TLS else fetch.failure
                self.failure = f"{_origin(request.url)} cannot be reached ({cause})"
            return ProxyResponse(_FAILED)
        if is_step:
            self.failure = f"The site answered {fetch.status}" if fetch.status >= 400 else None
            self._has_page |= fetch.status == 200
        try:
            response = await ProxyResponse.of(fetch, self._scratch)
        finally:
            fetch.close()
        response.allows_forms = True
        return response


async def sign_in(
    client: HttpClient, settings: Settings, scratch: Path, site: str, login: Login
) -> tuple[LoginCookie, ...]:
    """The site's cookies after signing in. Raises `SignInFailed` or `BrowserUnavailable`."""
    proxy, traffic = RecordingProxy(), FormTraffic(client, settings, scratch, site, login)
    proxy.recording = traffic
    chromium = await Chromium.launch(sandbox=settings.crawl.browser_sandbox)
    try:
        async with asyncio.timeout(settings.crawl.browser_timeout):
            context = await chromium.new_context(await proxy.start())
            await _fill_in(await context.new_page(), traffic, login)
            found = await context.cookies()
    except SignInFailed:
        raise
    except Exception as error:  # With its driver dead, Playwright raises plain `Exception`.
        # Playwright's messages quote what it was typing.
        how = "took too long" if isinstance(error, TimeoutError) else "failed in the browser"
        raise SignInFailed(f"{traffic.failure or f'The form {how}'}.") from None
    finally:
        await chromium.close()
        await proxy.close()
    cookies = (
        LoginCookie(
            name=each["name"],
            value=each["value"],
            domain=each["domain"],
            path=each["path"],
            is_secure=each["secure"],
            is_http_only=each["httpOnly"],
            expires=int(each["expires"]) if each["expires"] > 0 else None,
        )
        for each in found
    )
    if not (own := tuple(cookie for cookie in cookies if cookie.goes_to(site))):
        raise SignInFailed(f"The form set no cookie for {site}.")
    return own


async def _fill_in(page: Page, traffic: FormTraffic, login: Login) -> None:
    await page.goto(login.form_url or "", wait_until="domcontentloaded", timeout=0)
    await traffic.settle()
    _check(traffic)
    password, named = page.locator(_PASSWORD).first, page.locator(f"input:is({_NAMED}):is({_TEXT})")
    named = named.locator("visible=true").first
    await _wait_for(password.or_(named).first, "The page shows no login form.")
    if await password.count():
        await _type(page, traffic, password.locator(_BEFORE).last, login.username)
    else:
        # The form asks for the user name first, and then for the password.
        await _type(page, traffic, named, login.username)
        await named.press("Enter")
        await traffic.settle()
        _check(traffic)
        await _wait_for(password, "The form did not go on to ask for the password.")
    await _type(page, traffic, password, login.password)
    await password.press("Enter")
    await traffic.settle()
    # Outside a <form>, Enter may do nothing.
    if not traffic.has_posted and await (button := password.locator(_BUTTON_AFTER).first).count():
        await button.dispatch_event("click")
        await traffic.settle()
    _check(traffic)
    if await password.count():
        raise SignInFailed(
            "The form was shown again. The password may be wrong, or the site may want a code "
            "or a CAPTCHA: then sign in yourself, and give the cookies."
        )
    if (text := login.signed_out_text) and has_text(await page.inner_text("body"), text):
        raise SignInFailed("The page after the form still shows the signed-out text.")


async def _type(page: Page, traffic: FormTraffic, field: Locator, text: str) -> None:
    if not traffic.may_get_password(page.url):
        raise SignInFailed(
            f"The form's address leads to {_origin(page.url)}, which may not get the password. "
            "If that is right, give the form's address there."
        )
    if not await field.count():
        raise SignInFailed("The form has no field for the user name.")
    traffic.has_typed, traffic.has_posted = True, False
    await field.fill(text)


async def _wait_for(field: Locator, problem: str) -> None:
    with suppress(PlaywrightError):
        return await field.wait_for(timeout=1000 * _FIELD_SECONDS)
    raise SignInFailed(problem)


def _check(traffic: FormTraffic) -> None:
    if traffic.failure:
        raise SignInFailed(f"{traffic.failure}.")


def _origin(url: str) -> str:
    return f"{url.partition(':')[0]}://{host_of(url)}"
