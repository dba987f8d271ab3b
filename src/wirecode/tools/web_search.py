"""WebSearch: ask the search service that the user configured."""

import msgspec
from msgspec import Struct

from wirecode.core.actions import Action, Display
from wirecode.core.text import one_line
from wirecode.tools import web
from wirecode.tools.base import Context, Output, ToolError

DESCRIPTION = "Search the web. Returns titles, URLs and snippets; read a page with FetchURL."

RESULTS = 10


class Args(Struct):
    query: str


class WebHit(Struct):
    url: str
    title: str | None = None
    date: str | None = None
    snippet: str | None = None


class SearchResponse(Struct):
    search_results: list[WebHit]


async def resolve(args: Args, context: Context) -> Action:
    return Action(subject=args.query, network=True)


async def run(args: Args, context: Context) -> Output:
    service = context.config.services.moonshot_search
    if not service or not service.base_url:
        raise ToolError("No search service is configured ([services.moonshot_search]).")
    key = {"Authorization": f"Bearer {service.api_key.strip()}"} if service.api_key else {}
    response, body = await web.request(
        "POST",
        service.base_url,
        context.env,
        headers=key | service.custom_headers,
        json={"text_query": args.query, "limit": RESULTS, "enable_page_crawling": False},
    )
    if not response.is_success:
        said = one_line(context.redact(body.decode(errors="replace")), 500)
        raise ToolError(f"The search service answered HTTP {response.status_code}: {said}")
    try:
        results = msgspec.json.decode(body, type=SearchResponse).search_results[:RESULTS]
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ToolError(f"The search service's answer is not a list of results: {error}") from None
    entries = (
        "\n".join(
            one_line(part, 1000) for part in (hit.title, hit.url, hit.date, hit.snippet) if part
        )
        for hit in results
    )
    return Output("\n\n".join(entries) or "[No results.]", Display(summary=f"{len(results)} found"))
