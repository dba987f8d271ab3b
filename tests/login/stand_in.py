"""OpenAI's and OpenRouter's login servers, as strict as their documents."""

import base64
import hashlib
import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from wirecode.testing import Fail

SCOPES = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
RESOURCE = "https://api.openai.com/v1"
CLIENT = "oaiapp_0123"
ROUTER_KEY = "or-v1-0123456789abcdef"
REFUSED_FIELDS = {"max_output_tokens", "temperature", "top_p", "tools", "metadata", "user"}


class Authority(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signer = rsa.generate_private_key(65537, 2048)
        self.visits = []
        self.grants = []
        self.revoked = []
        self.claims = {}  # laid over the ID token's
        self.scope = SCOPES
        self.lifetime = 3600
        self.denies = False
        self.outage = False
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.access = self.refresh = None
        self.serial = itertools.count(1)

    def plan(self, *replies):
        """A script for the model, which refuses what the plan's route refuses."""
        left = list(replies)

        def script(request):
            if request.headers.get("authorization") != f"Bearer {self.access}":
                return Fail(401, f"Not valid: {request.headers.get('authorization')}")
            assert request.path == "/v1/responses" and request.json["store"] is False
            assert REFUSED_FIELDS.isdisjoint(request.json)
            return left.pop(0)

        return script

    def authorize(self, fields):
        first = fields["client_id"] == "dynamic_agent_client"
        assert first or fields["client_id"] == CLIENT
        assert fields.get("agent_name_hint") == ("Wirecode" if first else None)
        assert fields["ext_agent_host_id"].startswith("urn:uuid:")
        assert (fields["scope"], fields["resource"]) == (SCOPES, RESOURCE)
        back = urlsplit(fields["redirect_uri"])
        assert (back.hostname, back.path) == ("127.0.0.1", "/auth/callback")
        answer = {"code": "the-code"} | ({"client_id": CLIENT} if first else {})
        if self.denies:
            answer = {"error": "access_denied"}
        return f"{fields['redirect_uri']}?{urlencode(answer | {'state': fields['state']})}"

    def check_proof(self, fields):
        digest = hashlib.sha256(fields["code_verifier"].encode()).digest()
        asked = self.visits[-1]
        assert asked["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
        assert (asked["code_challenge_method"], fields["code"]) == ("S256", "the-code")

    def token(self, fields):
        self.grants.append(fields["grant_type"])
        assert (fields["client_id"], fields["resource"]) == (CLIENT, RESOURCE)
        if self.outage:
            return 503, {"error": "temporarily_unavailable"}
        if fields["grant_type"] == "authorization_code":
            self.check_proof(fields)
            assert fields["redirect_uri"] == self.visits[-1]["redirect_uri"]
        elif fields["refresh_token"] != self.refresh:
            message = f"Already used: {fields['refresh_token']}"
            return 401, {"error": {"code": "refresh_token_reused", "message": message}}
        number = next(self.serial)
        self.access = f"access-0123456789-{number}"
        self.refresh = f"refresh-0123456789-{number}"
        self.may_answer.wait(30)
        claims = {
            "iss": self.url,
            "aud": [CLIENT],
            "sub": "user-1",
            "email": "ada@example.com",
            "exp": time.time() + 3600,
            "nonce": self.visits[-1]["nonce"],
        }
        return 200, {
            "access_token": self.access,
            "refresh_token": self.refresh,
            "expires_in": self.lifetime,
            "scope": self.scope,
            "id_token": jwt.encode(claims | self.claims, self.signer, "RS256", {"kid": "k"}),
        }


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body, location=None):
        self.send_response(status)
        if location:
            self.send_header("location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        server = self.server
        path, _, query = self.path.partition("?")
        fields = dict(parse_qsl(query))
        if path == "/api/accounts/authorize":
            server.visits.append(fields)
            self.answer(302, {}, server.authorize(fields))
        elif path == "/auth":
            server.visits.append(fields)
            self.answer(302, {}, f"{fields['callback_url']}?code=the-code")
        elif path == "/.well-known/openid-configuration":
            url = server.url
            self.answer(200, {"jwks_uri": f"{url}/jwks", "revocation_endpoint": f"{url}/revoke"})
        elif path == "/jwks":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(server.key.public_key(), as_dict=True)
            self.answer(200, {"keys": [key | {"kid": "k", "alg": "RS256"}]})

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        assert self.headers["user-agent"] == "wirecode"
        if self.path == "/api/v1/auth/keys":
            server.check_proof(json.loads(body))
            self.answer(200, {"key": ROUTER_KEY})
        elif self.path == "/api/accounts/oauth/token":
            self.answer(*server.token(dict(parse_qsl(body))))
        elif self.path == "/revoke":
            server.revoked.append(dict(parse_qsl(body)))
            self.answer(200, {})


def browse(url):
    """Log in as a browser would. Returns the address that it is sent back to."""
    return httpx2.get(url, trust_env=False).headers["location"]


def come_back(address):
    return httpx2.get(address, trust_env=False).status_code


def record_pages(env, folder):
    """Sets a browser that only writes its address to the file that is returned."""
    page = folder / "page"
    browser = folder / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >{page}.new; mv {page}.new {page}\n')
    browser.chmod(0o755)
    env["BROWSER"] = str(browser)
    return page


@pytest.fixture
def vendors(env, home, model):
    """Points both providers at stand-ins, with no other model set up."""
    with Authority() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        env["WIRECODE_CHATGPT_ISSUER"] = server.url
        env["BROWSER"] = "true"
        (home / "config.toml").write_text(
            f'providers.chatgpt.base_url = "{model.url}"\n'
            f'providers.openrouter.base_url = "{server.url}/api/v1"\n'
        )
        offers = [{"slug": "unlisted", "visibility": "hide"}, {"slug": "gpt-5.5"}]
        model.routes["/v1/models"] = {"models": offers}
        yield server
        server.may_answer.set()
        server.shutdown()
