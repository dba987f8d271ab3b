"""FetchURL: the main text of a page. Private addresses are reached only with approval."""

import asyncio
import re
from contextlib import suppress
from urllib.parse import urljoin

from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.core.text import clean, clip
from wirecode.tools import web
from wirecode.tools.base import Context, Dialect, Output, ToolError

DESCRIPTION = "Fetch a URL as text; a web page comes back as Markdown."
DIALECT = Dialect(
    names=("WebFetch", "fetch", "fetch_webpage", "read_url"),
    fields={"url": ("uri", "link")},
    # The whole page comes back, so the model can answer its own question about it.
    ignored=("prompt", "query", "format", "timeout"),
)

MAX_REDIRECTS = 10
CLUTTER = "script, style, noscript, template, svg, nav, aside, body > header, body > footer"


class Args(Struct, dict=True):
    url: str

    # Not an argument: whether the address was private when the gate first judged the call.
    private = None


async def resolve(args: Args, context: Context) -> Action:
    host = web.hostname(args.url)
    if args.private is None:
        vars(args)["private"] = any(map(web.is_private, await web.addresses(host)))
    caution = f"{host} is on this machine or a private network" if args.private else None
    return Action(subject=args.url, network=True, caution=caution)


async def run(args: Args, context: Context) -> Output:
    url = args.url
    approved = web.hostname(args.url) if args.private else None
    for _ in range(MAX_REDIRECTS + 1):
        host = web.hostname(url)
        addresses = await web.addresses(host)
        if host != approved and any(map(web.is_private, addresses)):
            raise ToolError(
                f"Refused: this leads to {url}, a private address. "
                "Fetch that URL itself if you need it, so that the user is asked."
            )
        response, body = await web.request("GET", url, context.env, pinned=addresses)
        if not response.has_redirect_location:
            break
        url = urljoin(url, response.headers["location"])
    else:
        raise ToolError(f"More than {MAX_REDIRECTS} redirects.")

    kind = response.headers.get("content-type", "")
    text = body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    if "\0" in text:
        text = f"[{len(body):,} bytes that are not text: {kind}. Download them with Bash.]"
    elif "html" in kind.lower():
        text = await asyncio.to_thread(_main_text, body, response.charset_encoding, url)
    if not response.is_success:
        raise ToolError(clean(f"HTTP {response.status_code} from {url}\n{clip(text, 2000)}"))
    moved = f"[Redirected to {url}]\n" if url != args.url else ""
    return Output(
        clean(moved + (text or "[The page has no text. It may need JavaScript.]")),
        Display(summary=f"{len(text):,} characters"),
        noisy=True,
    )


def _main_text(html: bytes, charset: str | None, url: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    for element in page.select(CLUTTER):
        element.extract()
    articles = page.find_all("article")
    main = page.select_one("main, [role=main]") or (articles[0] if len(articles) == 1 else page)
    for link in main.select("a[href]"):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    try:
        text = MarkdownConverter(heading_style="ATX", strip=["img"]).convert_soup(main)
    except RecursionError:  # tags that are never closed nest without end
        text = main.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", text).strip()
