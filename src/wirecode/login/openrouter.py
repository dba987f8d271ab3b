"""OpenRouter's login, which needs no client id and ends in an ordinary key."""

from collections.abc import Mapping
from urllib.parse import urljoin

from msgspec import Struct

from wirecode.llm.presets import PRESETS
from wirecode.login import browser
from wirecode.login.store import Login
from wirecode.login.web import Web


class _Key(Struct):
    key: str


async def sign_in(
    home: str, env: Mapping[str, str], base_url: str, person: browser.Person
) -> Login:
    api = base_url or PRESETS["openrouter"].base_url
    async with browser.listening() as redirect:
        callback = f"http://localhost:{redirect.port}/callback/{redirect.state}"
        fields = {"callback_url": callback, "key_label": "Wirecode"}
        answer = await redirect.follow(person, urljoin(api, "/auth"), fields)
    exchange = {
        "code": answer["code"],
        "code_verifier": redirect.verifier,
        "code_challenge_method": "S256",
    }
    issued = await Web(env).post_json(f"{api}/auth/keys", exchange, _Key)
    return Login(key=issued.key, base_url=base_url)
