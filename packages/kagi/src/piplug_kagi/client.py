"""One POST to Kagi: its time limit, its retries, and what to say when it fails."""

import asyncio
import itertools
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import HttpUrl, SecretStr

from piplug import PluginError, one_line
from piplug_kagi.errors import KagiError
from piplug_kagi.markup import clean, shorten
from piplug_kagi.replies import Reply
from piplug_kagi.settings import KEYS_PAGE

R = TypeVar("R", bound=Reply)

RETRIES = 2
MAX_REPLY_BYTES = 32_000_000
_RETRIED = (429, 500, 502, 503, 504)
_SHORTEST_SECRET = 8  # anything shorter is a placeholder for a proxy, and would match ordinary words


@dataclass(frozen=True)
class Account:
    base_url: str
    key: SecretStr

    def hide_key(self, text: str) -> str:
        key = self.key.get_secret_value()
        if len(key) < _SHORTEST_SECRET:
            return text
        return text.replace(key, "[key]").replace(json.dumps(key)[1:-1], "[key]")


@dataclass(frozen=True)
class _Response:
    status: int
    headers: httpx.Headers
    body: bytes


class Client:
    def __init__(self) -> None:
        self._pools: dict[httpx.URL, httpx.AsyncClient] = {}

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _pool(self, url: httpx.URL) -> httpx.AsyncClient:
        origin = url.join("/")
        if origin not in self._pools:
            self._pools[origin] = httpx.AsyncClient(
                transport=_transport(origin), timeout=None, headers={"User-Agent": "piplug-kagi"}
            )
        return self._pools[origin]

    async def post(
        self, account: Account, path: str, body: Mapping[str, object], shape: type[R], seconds: float
    ) -> R:
        """`seconds` covers the retries too. A request that may have been served is never repeated."""
        url = _endpoint(account.base_url, path)
        try:
            async with asyncio.timeout(seconds):
                response = await self._insist(url, account, body, time.monotonic() + seconds)
        except TimeoutError:
            raise KagiError(
                f"Kagi gave no answer in {seconds:g} s. Try again, or raise the setting kagi.timeoutSeconds."
            ) from None
        except httpx.HTTPError as error:
            reason = account.hide_key(one_line(str(error))).rstrip(".") or type(error).__name__
            raise KagiError(f"The connection to {url.host} failed: {reason}. Check the network.") from None
        return await asyncio.to_thread(_read, response, account, shape)

    async def _insist(
        self, url: httpx.URL, account: Account, body: Mapping[str, object], deadline: float
    ) -> _Response:
        attempts = itertools.count()
        while True:
            attempt = next(attempts)
            wait = 0.5 * 2**attempt
            try:
                response = await self._send(url, account, body)
            except httpx.ConnectError:
                if attempt == RETRIES or time.monotonic() + wait >= deadline:
                    raise
            else:
                asked = retry_after(response.headers.get("retry-after", ""), time.time())
                wait = wait if asked is None else asked
                if (
                    response.status not in _RETRIED
                    or attempt == RETRIES
                    or time.monotonic() + wait >= deadline
                ):
                    return response
            await asyncio.sleep(wait)

    async def _send(self, url: httpx.URL, account: Account, body: Mapping[str, object]) -> _Response:
        headers = {
            "Authorization": f"Bearer {account.key.get_secret_value()}",
            "Content-Type": "application/json",
        }
        # httpx's own JSON encoding refuses lone surrogates.
        async with self._pool(url).stream("POST", url, headers=headers, content=json.dumps(body)) as response:
            received = bytearray()
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > MAX_REPLY_BYTES:
                    limit = MAX_REPLY_BYTES // 1_000_000
                    raise KagiError(f"Kagi's reply is over the limit of {limit} MB. Ask for fewer pages.")
            return _Response(response.status_code, response.headers, bytes(received))


def retry_after(header: str, now: float) -> float | None:
    """The seconds that a Retry-After header asks for, given as a number or a date."""
    try:
        if header.strip().replace(".", "", 1).isdecimal():
            return float(header)
        date = parsedate_to_datetime(header)
        return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now)
    except (ValueError, OverflowError):
        return None


def _transport(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """Left to itself, httpx fails on proxy variables that do not concern `url`, such as an IPv6 range."""
    proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    try:
        return httpx.AsyncHTTPTransport(proxy=proxy if not proxy or "://" in proxy else f"http://{proxy}")
    except ImportError:
        raise KagiError('A SOCKS proxy is set. Run pip install "httpx[socks]", or set HTTPS_PROXY.') from None
    except (httpx.InvalidURL, ValueError):  # their messages quote the URL, which may hold a password
        raise KagiError("HTTPS_PROXY or ALL_PROXY must be a URL like http://proxy:8080.") from None
    except OSError as error:
        raise KagiError(f"The certificates cannot be read: {error.strerror}. Check SSL_CERT_FILE.") from None


def _endpoint(base_url: str, path: str) -> httpx.URL:
    try:
        return httpx.URL(f"{str(HttpUrl(base_url)).rstrip('/')}/{path}")
    except (httpx.InvalidURL, ValueError):
        raise PluginError(
            "KAGI_BASE_URL or kagi.baseUrl must be a URL like https://kagi.com/api/v1."
        ) from None


def _read(response: _Response, account: Account, shape: type[R]) -> R:
    trace = account.hide_key(response.headers.get("x-kagi-trace", ""))
    reply = _parse(response.body, account, shape) if response.status == 200 else None
    if reply is not None:
        reply.meta.trace = shorten(one_line(reply.meta.trace or trace), 100)
        return reply
    failure = _parse(response.body, account, Reply) or Reply()
    reason = "; ".join(map(str, failure.errors)) or account.hide_key(response.body.decode(errors="replace"))
    reason = shorten(clean(reason), 400).rstrip(".")
    raise KagiError(
        f"Kagi answered HTTP {response.status}{reason and ': '}{reason}. {_advice(response)}",
        shorten(one_line(failure.meta.trace or trace), 100),
    )


def _parse(body: bytes, account: Account, shape: type[R]) -> R | None:
    try:
        # Written out again, the key has one spelling, and lone surrogates can be replaced.
        text = json.dumps(json.loads(body), ensure_ascii=False)
        return shape.model_validate_json(account.hide_key(text).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _advice(response: _Response) -> str:
    match response.status:
        case 400:
            return "Correct the arguments and call again."
        case 401:
            return (
                "The key is wrong, or its account has no access to the Search API. "
                f"The user can check it at {KEYS_PAGE}, and enter another with /kagi-load-key."
            )
        case 403:
            return f"The key may not be used from this IP address. The user can change that at {KEYS_PAGE}."
        case status if status in _RETRIED:
            wait = retry_after(response.headers.get("retry-after", ""), time.time())
            cause = (
                "A rate limit or the account's spending limit is reached"
                if status == 429
                else "The fault is on its side"
            )
            return f"{cause}. Try again {f'in {wait:.0f} s' if wait else 'later'}."
    return "That is not a reply of Kagi's API v1. Check KAGI_BASE_URL and any proxy."
