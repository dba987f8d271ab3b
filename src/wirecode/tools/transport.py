"""httpx2 with a session's proxies and CAs in place of this process's. Slow to import."""

import asyncio
from collections.abc import Mapping
from typing import Any

import httpx2

from wirecode.llm.routes import proxy_for, tls_context


def http_client(
    env: Mapping[str, str], pinned: list[str] | None = None, **options: Any
) -> httpx2.AsyncClient:
    """Unless a proxy connects, a client with `pinned` addresses contacts only those."""
    return httpx2.AsyncClient(transport=_Routed(env, pinned), trust_env=False, **options)


class _Routed(httpx2.AsyncBaseTransport):
    """One transport for each proxy. A direct request goes only to `pinned`, if that is given."""

    def __init__(self, env: Mapping[str, str], pinned: list[str] | None) -> None:
        self._env = env
        self._pinned = pinned
        self._routes: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        found = proxy_for(self._env, url.scheme, url.host, port=url.port)
        if (proxy := found.geturl() if found else None) not in self._routes:
            tls = await asyncio.to_thread(tls_context, self._env)
            self._routes.setdefault(proxy, httpx2.AsyncHTTPTransport(tls, proxy=proxy))
        send = self._routes[proxy].handle_async_request
        if proxy or self._pinned is None:
            return await send(request)
        request.extensions["sni_hostname"] = url.raw_host.decode()
        failure: Exception = OSError("no such host")
        for address in self._pinned:
            request.url = url.copy_with(host=address)
            try:
                return await send(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                failure = error
        raise failure

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()
