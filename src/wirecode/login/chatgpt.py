"""Sign in with ChatGPT. OpenAI registers each user's Wirecode as a client under that name."""

import secrets
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from wirecode.llm.presets import PRESETS
from wirecode.login import browser, store
from wirecode.login.store import Grant, Login
from wirecode.login.web import LoginFailure, Web

ISSUER = "https://auth.openai.com"
ISSUER_VARIABLE = "WIRECODE_CHATGPT_ISSUER"
RESOURCE = "https://api.openai.com/v1"
UNREGISTERED = "dynamic_agent_client"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
SCOPES = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
CLOCK_SKEW_S = 300
# After one of these, a refresh token will never work again.
FINAL = (
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
)


class _Tokens(Struct):
    access_token: str
    expires_in: float = 3600
    refresh_token: str | None = None
    id_token: str | None = None
    scope: str | None = None


class _Discovery(Struct):
    jwks_uri: str
    revocation_endpoint: str | None = None


class _Offer(Struct):
    slug: str
    visibility: str = "list"


class _Offers(Struct):
    models: list[_Offer]


async def sign_in(
    home: str, env: Mapping[str, str], base_url: str, person: browser.Person
) -> Login:
    web = Web(env)
    issuer = env.get(ISSUER_VARIABLE, "").strip().rstrip("/") or ISSUER
    async with store.changing(home) as stored:
        stored.host_id = stored.host_id or uuid.uuid4().urn
    registered = stored.client_ids.get(issuer)
    nonce = secrets.token_urlsafe(24)
    async with browser.listening() as redirect:
        callback = f"http://127.0.0.1:{redirect.port}/auth/callback"
        fields = {
            "client_id": registered or UNREGISTERED,
            "ext_agent_host_id": stored.host_id,
            "response_type": "code",
            "redirect_uri": callback,
            "state": redirect.state,
            "nonce": nonce,
            "resource": RESOURCE,
            "scope": SCOPES,
        }
        if not registered:
            fields["agent_name_hint"] = "Wirecode"
        answer = await redirect.follow(person, f"{issuer}/api/accounts/authorize", fields)
    client_id = registered or answer.get("client_id", UNREGISTERED)
    if client_id == UNREGISTERED:
        raise LoginFailure("ChatGPT did not register Wirecode: the browser brought no client id.")
    exchange = {
        "grant_type": "authorization_code",
        "client_id": client_id,
        "code": answer["code"],
        "code_verifier": redirect.verifier,
        "redirect_uri": callback,
    }
    tokens = await _request_tokens(web, issuer, exchange)
    claims = await _identity(web, tokens, issuer=issuer, client_id=client_id, nonce=nonce)
    async with store.changing(home) as stored:
        stored.client_ids[issuer] = client_id
    granted = tokens.scope or answer.get("scope", "")
    if PLAN_SCOPE not in granted.split() or not tokens.refresh_token:
        raise LoginFailure(
            "ChatGPT did not let Wirecode use your plan. That needs a Plus or Pro plan, and your "
            "consent on the sign-in page."
        )
    grant = Grant(
        refresh_token=tokens.refresh_token,
        expires_at=time.time() + tokens.expires_in,
        client_id=client_id,
        issuer=issuer,
    )
    api = base_url or RESOURCE
    return Login(
        key=tokens.access_token,
        base_url=api,
        account=str(claims.get("email", "")),
        models=await _models(web, api, tokens.access_token),
        grant=grant,
    )


async def renew(login: Login, grant: Grant, env: Mapping[str, str]) -> Login:
    """This uses the refresh token up, so the result must be stored."""
    fields = {
        "grant_type": "refresh_token",
        "client_id": grant.client_id,
        "refresh_token": grant.refresh_token,
    }
    tokens = await _request_tokens(Web(env), grant.issuer, fields)
    renewed = replace(
        grant,
        refresh_token=tokens.refresh_token or grant.refresh_token,
        expires_at=time.time() + tokens.expires_in,
    )
    return replace(login, key=tokens.access_token, grant=renewed)


async def revoke(grant: Grant, env: Mapping[str, str]) -> None:
    web = Web(env)
    endpoint = (await _discover(web, grant.issuer)).revocation_endpoint
    if not endpoint:
        raise LoginFailure(f"{grant.issuer} names no address for that.")
    fields = {
        "token": grant.refresh_token,
        "token_type_hint": "refresh_token",
        "client_id": grant.client_id,
    }
    await web.submit(endpoint, fields)


async def _request_tokens(web: Web, issuer: str, fields: dict[str, str]) -> _Tokens:
    url = f"{issuer}/api/accounts/oauth/token"
    return await web.post_form(url, fields | {"resource": RESOURCE}, _Tokens)


async def _discover(web: Web, issuer: str) -> _Discovery:
    return await web.get(f"{issuer}/.well-known/openid-configuration", _Discovery)


async def _identity(
    web: Web, tokens: _Tokens, *, issuer: str, client_id: str, nonce: str
) -> dict[str, Any]:
    """The ID token's claims, once it is known to be the issuer's answer to this very login."""
    import jwt

    keys = await web.get((await _discover(web, issuer)).jwks_uri, dict[str, Any])
    token = tokens.id_token or ""
    try:
        key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(token).get("kid", "")]
        claims: dict[str, Any] = jwt.decode(
            token,
            key,
            algorithms=["RS256", "ES256"],
            audience=client_id,
            issuer=issuer,
            leeway=CLOCK_SKEW_S,
            options={"require": ["exp", "sub"]},
        )
    except (jwt.PyJWTError, KeyError) as error:
        raise LoginFailure(f"ChatGPT's ID token is not valid: {error}") from None
    if claims.get("nonce") != nonce:
        raise LoginFailure("ChatGPT's ID token is not valid: it belongs to another login.")
    return claims


async def _models(web: Web, api: str, token: str) -> list[str]:
    """What the plan offers. The login is worth keeping even if the list cannot be had."""
    names = []
    with suppress(LoginFailure):
        offers = await web.get(f"{api}/models", _Offers, bearer=token)
        names = [offer.slug for offer in offers.models if offer.visibility == "list"]
    return names or [PRESETS["openai"].default_model]
