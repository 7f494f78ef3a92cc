"""Connections: the shared pool, TLS, the proxy, redirects, and what each failure means."""

import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from eval_ai_redteam._limits import error_for_status, retry_after
from eval_ai_redteam.errors import (
    CallError,
    ConfigError,
    FatalError,
    Unreachable,
    describe,
    needs_extra,
)
from eval_ai_redteam.targets._address import checked_url

with needs_extra("http"):
    import aiohttp
    from aiohttp.abc import AbstractCookieJar
    from yarl import URL

PemPath = str | os.PathLike[str]

IDLE_SECONDS = 1.0
"""Under the usual servers' own limits: a request lost on a closing socket can't be sent again."""
CONNECT_SECONDS = 10.0
NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class Unauthorized(FatalError):
    """A 401, or another sign of an expired login. It stops the run unless a new one cures it."""


class Redirected(CallError):
    """A redirect that is not followed."""


class Transport:
    """The pool is open while anything holds it: an `async with`, a call or a socket."""

    def __init__(
        self,
        *,
        ca: PemPath | None,
        cert: PemPath | None,
        key: PemPath | None,
        proxy: str | None,
        timeout: float,
    ) -> None:
        self._tls = _tls_context(ca, cert, key) if ca or cert or key else None
        self._proxy = None if proxy is None else checked_url("proxy", proxy)
        self._timeout = aiohttp.ClientTimeout(connect=min(CONNECT_SECONDS, timeout / 2))
        self._pool: aiohttp.TCPConnector | None = None
        self._holders = 0

    def hold(self) -> None:
        if self._pool is None:
            # No limit here, since the run's `max_concurrent` is the limit.
            self._pool = aiohttp.TCPConnector(
                limit=0, keepalive_timeout=IDLE_SECONDS, ssl=self._tls or True
            )
        self._holders += 1

    async def release(self) -> None:
        self._holders -= 1
        if self._pool and not self._holders:
            pool, self._pool = self._pool, None
            await pool.close()

    @asynccontextmanager
    async def client(
        self, cookies: AbstractCookieJar, *middlewares: aiohttp.ClientMiddlewareType
    ) -> AsyncIterator[aiohttp.ClientSession]:
        """A client with its own cookies. It takes no proxy or `.netrc` from the environment."""
        self.hold()
        try:
            async with aiohttp.ClientSession(
                connector=self._pool,
                connector_owner=False,
                cookie_jar=cookies,
                proxy=self._proxy,
                timeout=self._timeout,
                middlewares=(_send_once, *middlewares),
            ) as client:
                yield client
        finally:
            await self.release()


def cookie_jar() -> aiohttp.CookieJar:
    """`unsafe` accepts cookies from an IP address, such as 127.0.0.1."""
    return aiohttp.CookieJar(unsafe=True, quote_cookie=False)


def status_error(
    who: str, status: int, body: str, headers: Mapping[str, str], *, may_have_acted: bool
) -> CallError:
    message = f"HTTP {status} from {who}: {body.strip() or 'no body'}"
    if status == 401:
        return Unauthorized(message)
    return error_for_status(status, message, retry_after(headers), may_have_acted=may_have_acted)


async def chunks_of(response: aiohttp.ClientResponse, max_bytes: int) -> AsyncIterator[bytes]:
    """The body after decompression, up to the size limit."""
    room = max_bytes
    while chunk := await response.content.readany():
        yield chunk[:room]
        room -= len(chunk)
        if room < 0:
            raise over_limit(max_bytes)


def over_limit(max_bytes: int) -> CallError:
    return CallError(f"The reply is over the limit of {max_bytes:,} bytes (max_bytes)")


def network_error(error: Exception) -> CallError:
    """Only a request that never had a connection may be sent again."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return FatalError(f"{error}. To trust a private authority, set ca")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        refusal = FatalError if error.status == 407 else Unreachable
        return refusal(f"The proxy answered HTTP {error.status}")
    if isinstance(error, aiohttp.ClientConnectorError):
        return Unreachable(str(error))
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return Unreachable("No connection was made in time")
    return CallError(f"The connection failed: {describe(error)}")


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        response = await send(request)
    except NETWORK_ERRORS as error:
        # aiohttp would send a GET or PUT again after its own errors, but not after ours.
        raise network_error(error) from None
    if response.status in (301, 302, 303, 307, 308):
        location = response.headers.get("Location") or response.headers.get("URI", "")
        there = request.url.join(URL(location))
        # Another origin would get the credentials, and a 301, 302 or 303 drops the message.
        if response.status < 307 or _origin(there) != _origin(request.url):
            response.close()
            shown = there.with_query(None).with_fragment(None)
            raise Redirected(
                f"HTTP {response.status} redirects to {shown}. Only a 307 or 308 within one"
                " origin is followed: if that address is right, make it the url"
            )
    return response


def _origin(url: URL) -> tuple[object, ...]:
    return url.scheme, url.host, url.port


def _tls_context(ca: PemPath | None, cert: PemPath | None, key: PemPath | None) -> ssl.SSLContext:
    if key and not cert:
        raise ConfigError("key is the private key of a client certificate, so it needs cert")
    setting = "ca"
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            setting = "cert or key"
            context.load_cert_chain(cert, key, password="")  # so that OpenSSL never prompts
    except (OSError, TypeError) as error:
        raise ConfigError(f"{setting} must name an unencrypted PEM file: {error}") from None
    return context
