"""Our requests beside those of the clouds' official SDKs, all sent to the scripted model."""

import datetime
import os
import sys
from unittest.mock import patch

import pytest

from tests.support import bash
from wirecode import Harness
from wirecode.config.models import resolve
from wirecode.config.schema import Config, Provider
from wirecode.core.errors import WirecodeError
from wirecode.llm.client import ModelClient
from wirecode.llm.encoder import Encoder
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Message, Text, ToolSpec
from wirecode.llm.protocol import adapter_for
from wirecode.testing import Fail

AUTH = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "x-amz-security-token")
TOOL = ToolSpec("Read", "Reads.", {"type": "object", "properties": {"path": {"type": "string"}}})
HI = [{"role": "user", "content": [{"type": "input_text", "text": "hi"}]}]
AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret-key",
    "AWS_SESSION_TOKEN": "made-up-session-token",
}


@pytest.fixture
def shell(env):
    """The whole environment of this process, since the SDKs read theirs from it."""
    with patch.dict(os.environ, env | {"AWS_EC2_METADATA_DISABLED": "true"}, clear=True):
        yield os.environ


@pytest.fixture
def root(model):
    return model.url.removesuffix("/v1")


@pytest.fixture
def ours(shell, model):
    async def print_token(command):
        return "token-from-command"

    async def send(name, config=None, reply="Hello."):
        chosen, access = resolve(config or Config(), shell, name, effort="high")
        history = [Message("user", (Text("hi"),))]
        body = Encoder(chosen, "Be brief.", [TOOL], "", bytes).body(history, 0, 9000)
        client = ModelClient(dict(shell), print_token)
        model.add(reply)
        try:
            answer = await client.generate(chosen, access, body, lambda kind, text: None)
        finally:
            await client.close()
        assert answer.message.text == "Hello."
        return model.requests[-1]

    return send


@pytest.fixture
def theirs(model):
    def send(create, **fields):
        """The SDK's method takes only the fields that its API has."""
        model.add("Hello.")
        list(create(**fields))
        return model.requests[-1]

    return send


def auth(request):
    return {name: request.headers.get(name) for name in AUTH}


def whole(request):
    return request.path, auth(request), request.json


@pytest.mark.parametrize("variable", ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"])
@pytest.mark.parametrize("deployment", ["gpt-5.5", "our-deployment", "DeepSeek-V4-Pro"])
async def test_azure(shell, root, ours, theirs, variable, deployment):
    import openai

    shell.update({"AZURE_OPENAI_ENDPOINT": f"{root}/", variable: "azure-secret"})
    sent = await ours(f"azure/{deployment}")
    with openai.OpenAI(base_url=f"{root}/openai/v1/", api_key="k") as current:
        api = current.chat.completions if "DeepSeek" in deployment else current.responses
        expected = theirs(api.create, **sent.json)
    assert (sent.path, sent.json) == (expected.path, expected.json)
    with openai.AzureOpenAI(api_version="preview") as older:
        assert auth(sent) == auth(theirs(older.responses.create, model="m", input=HI, stream=True))


async def test_azure_takes_a_token_from_a_command(root, ours):
    azure = Provider(base_url=root, api_key_command="az account get-access-token")
    sent = await ours("azure/gpt-5.5", Config(providers={"azure": azure}))
    assert (sent.headers["authorization"], auth(sent)["api-key"]) == (
        "Bearer token-from-command",
        None,
    )


async def test_claude_on_bedrock_with_a_bearer_token(shell, root, ours, theirs):
    import anthropic

    shell.update(AWS_REGION="us-east-1", AWS_BEARER_TOKEN_BEDROCK="bedrock-secret")
    shell["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] = f"{root}/anthropic"
    sent = await ours("bedrock/anthropic.claude-sonnet-5")
    with anthropic.AnthropicBedrockMantle() as sdk:
        assert whole(sent) == whole(theirs(sdk.messages.create, **sent.json))


async def test_an_inference_profile_with_a_bearer_token(shell, root, ours, theirs):
    import anthropic

    shell.update(AWS_REGION="us-east-1", AWS_BEARER_TOKEN_BEDROCK="bedrock-secret")
    shell["AWS_BEDROCK_BASE_URL"] = root
    sent = await ours("bedrock")
    with anthropic.Anthropic(base_url=f"{root}/anthropic", api_key="bedrock-secret") as sdk:
        expected = theirs(sdk.messages.create, **sent.json)
    assert (sent.path, sent.json) == (expected.path, expected.json)
    assert sent.headers["x-api-key"] == "bedrock-secret"


async def test_gpt_on_bedrock_with_a_bearer_token(shell, root, ours, theirs):
    import openai

    shell.update(AWS_REGION="us-east-1", AWS_BEARER_TOKEN_BEDROCK="bedrock-secret")
    shell["AWS_BEDROCK_BASE_URL"] = f"{root}/openai/v1"
    sent = await ours("bedrock/openai.gpt-5.5")
    with openai.BedrockOpenAI() as sdk:
        assert whole(sent) == whole(theirs(sdk.responses.create, **sent.json))


def scope_of(request):
    """The key's id, region and service, without the day."""
    id, _, *rest = request.headers["authorization"].split("Credential=")[1].split(",")[0].split("/")
    return id, *rest


def signature_holds(request, root):
    """Signs what arrived once more, as AWS would."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    header = request.headers["authorization"]
    names = header.split("SignedHeaders=")[1].split(",")[0].split(";")
    signed = {name: request.headers[name] for name in names}
    arrived = AWSRequest("POST", root + request.path, signed, request.body)
    arrived.context["timestamp"] = stamp = request.headers["x-amz-date"]
    assert datetime.datetime.strptime(stamp, "%Y%m%dT%H%M%SZ") and "host" in names
    id, region, service, _ = scope_of(request)
    signer = SigV4Auth(Credentials(id, AWS_KEYS["AWS_SECRET_ACCESS_KEY"]), service, region)
    text = signer.string_to_sign(arrived, signer.canonical_request(arrived))
    return header.endswith(signer.signature(text, arrived))


@pytest.mark.parametrize("source", ["variables", "profile"])
async def test_claude_on_bedrock_with_the_credential_chain(shell, root, ours, theirs, source):
    import anthropic

    shell["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] = f"{root}/anthropic"
    if source == "variables":
        shell.update(AWS_KEYS, AWS_REGION="eu-west-1")
    else:
        keys = "".join(f"{name.lower()} = {value}\n" for name, value in AWS_KEYS.items())
        os.mkdir(folder := f"{shell['HOME']}/.aws")
        with open(f"{folder}/config", "w") as file:
            file.write(f"[profile work]\nregion = eu-north-1\n{keys}")
        shell["AWS_PROFILE"] = "work"
    sent = await ours("bedrock/anthropic.claude-sonnet-5")
    region = "eu-west-1" if source == "variables" else "eu-north-1"
    with anthropic.AnthropicBedrockMantle(aws_region=region) as sdk:
        expected = theirs(sdk.messages.create, **sent.json)
    assert (sent.path, sent.json) == (expected.path, expected.json)
    assert scope_of(sent) == scope_of(expected)
    assert auth(sent) | {"authorization": ""} == auth(expected) | {"authorization": ""}
    assert signature_holds(expected, root) and signature_holds(sent, root)


async def test_an_inference_profile_is_signed_and_cached_the_runtimes_way(shell, root, ours):
    shell.update(AWS_KEYS, AWS_REGION="us-east-2", AWS_BEDROCK_BASE_URL=root)
    sent = await ours("bedrock")
    assert (sent.path, scope_of(sent)[2]) == ("/anthropic/v1/messages", "bedrock")
    assert signature_holds(sent, root)
    assert "cache_control" not in sent.json
    assert sent.json["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}


async def test_a_refused_signature_shows_no_token(shell, root, ours):
    shell.update(AWS_KEYS, AWS_REGION="us-east-2", AWS_BEDROCK_BASE_URL=root)
    refusal = Fail(403, f"Expected x-amz-security-token:{AWS_KEYS['AWS_SESSION_TOKEN']}")
    with pytest.raises(ProviderError, match=r"x-amz-security-token:\[key\]"):
        await ours("bedrock", reply=refusal)


async def test_bedrock_says_what_is_missing(shell, root, ours, monkeypatch):
    with pytest.raises(WirecodeError, match="set AWS_REGION"):
        await ours("bedrock")
    shell.update(AWS_REGION="us-east-2", AWS_BEDROCK_BASE_URL=root)
    with pytest.raises(ProviderError, match="No AWS credentials were found"):
        await ours("bedrock")
    shell["AWS_PROFILE"] = "wrok"
    with pytest.raises(ProviderError, match=r"Cannot sign in to AWS.*wrok"):
        await ours("bedrock")
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(ProviderError, match="`aws` extra"):
        await ours("bedrock")


async def test_claude_on_vertex(shell, root, ours, theirs):
    import anthropic

    shell.update(ANTHROPIC_VERTEX_PROJECT_ID="team", CLOUD_ML_REGION="us-east5")
    shell["ANTHROPIC_VERTEX_BASE_URL"] = f"{root}/v1"
    config = Config(providers={"vertexai": Provider(base_url=root, api_key_command="gcloud auth")})
    sent = await ours("vertexai/claude-haiku-4-5@20251001", config)
    fields = dict(sent.json, model="claude-haiku-4-5@20251001")
    # The SDK has moved on to a later version of the API, on Vertex as elsewhere.
    version = {"anthropic_version": fields.pop("anthropic_version")}
    assert version == {"anthropic_version": "vertex-2023-10-16"}
    with anthropic.AnthropicVertex(access_token="token-from-command") as sdk:
        assert whole(sent) == whole(theirs(sdk.messages.create, **fields, extra_body=version))


async def test_gemini_on_vertex(shell, root, ours, theirs):
    from google import genai
    from google.oauth2.credentials import Credentials

    shell.update(GOOGLE_CLOUD_PROJECT="team", GOOGLE_CLOUD_LOCATION="europe-west4")
    config = Config(providers={"vertexai": Provider(base_url=root, api_key_command="gcloud auth")})
    sent = await ours("vertexai/gemini-3.8-flash", config)
    token = Credentials("token-from-command")
    where = {"project": "team", "location": "europe-west4", "http_options": {"base_url": root}}
    with genai.Client(vertexai=True, credentials=token, **where) as sdk:
        create = sdk.models.generate_content_stream
        expected = theirs(create, model="gemini-3.8-flash", contents="hi")
    assert (sent.path, auth(sent)) == (expected.path, auth(expected))
    assert sent.json["contents"] == expected.json["contents"]


def address(name, env):
    model, _ = resolve(Config(), env, name)
    return adapter_for(model).endpoint(model, "")[0]


@pytest.mark.parametrize("region", ["global", "us", "europe-west1"])
def test_vertexs_hosts_are_the_sdks(shell, region):
    import anthropic

    shell.update(ANTHROPIC_VERTEX_PROJECT_ID="team", CLOUD_ML_REGION=region)
    with anthropic.AnthropicVertex(access_token="unused") as sdk:
        assert address("vertexai/claude-sonnet-5", shell).startswith(f"{sdk.base_url}projects/team")


def test_bedrocks_hosts_are_the_sdks(shell):
    import anthropic
    import openai
    from openai.providers import bedrock

    shell.update(AWS_DEFAULT_REGION="eu-west-1", AWS_BEARER_TOKEN_BEDROCK="unused")
    with anthropic.AnthropicBedrockMantle() as sdk:
        assert address("bedrock/anthropic.claude-opus-5", shell) == f"{sdk.base_url}v1/messages"
    for endpoint, name in ("mantle", "openai.gpt-5.5"), ("runtime", "us.openai.gpt-5.5"):
        with openai.OpenAI(provider=bedrock(endpoint=endpoint)) as sdk:
            assert address(f"bedrock/{name}", shell) == f"{sdk.base_url}responses"


@pytest.mark.parametrize("rest", ["", "/", "/openai/v1/", "/openai/responses?api-version=preview"])
def test_any_address_from_azures_portal_works(rest):
    resource = "https://openai.openai.azure.com"
    env = {"AZURE_OPENAI_ENDPOINT": resource + rest, "AZURE_OPENAI_API_KEY": "k"}
    assert address("azure/gpt-5.5", env) == f"{resource}/openai/v1/responses"


def test_a_provider_set_up_by_hand_stays_as_it_is_whatever_its_name():
    gateway = Provider(type="openai", base_url="https://gateway.test/v1")
    for name in "azure", "bedrock":
        model, _ = resolve(Config(providers={name: gateway}), {}, f"{name}/claude-opus-5")
        assert (model.type, model.base_url, model.cloud) == ("openai", gateway.base_url, None)


def test_the_shells_azure_key_goes_to_a_configured_resource_and_nowhere_else():
    env = {"AZURE_OPENAI_API_KEY": "k"}
    config = Config(providers={"azure": Provider(base_url="https://team.openai.azure.com")})
    assert resolve(config, env, "azure/x")[1].api_key == "k"
    config = Config(providers={"azure": Provider(base_url="https://openai.azure.com.test")})
    assert resolve(config, env, "azure/x")[1].api_key == ""


@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
async def test_anthropics_own_variables(shell, root, ours, variable):
    shell.update({variable: "secret", "ANTHROPIC_BASE_URL": root, "ANTHROPIC_WORKSPACE_ID": "w1"})
    shell["ANTHROPIC_CUSTOM_HEADERS"] = "X-Team: platform\nX-Route: a:b"
    headers = (await ours("anthropic")).headers
    given = ("Bearer secret", None) if variable.endswith("TOKEN") else (None, "secret")
    assert (headers.get("authorization"), headers.get("x-api-key")) == given
    assert (headers["anthropic-workspace-id"], headers["x-route"]) == ("w1", "a:b")
    assert resolve(Config(), shell, "anthropic", base_url="https://other.test")[1].headers == {}


async def test_openais_own_variables(shell, model, ours, theirs):
    import openai

    shell.update(OPENAI_API_KEY="secret", OPENAI_BASE_URL=model.url)
    shell.update(OPENAI_ORG_ID="org-1", OPENAI_PROJECT_ID="proj_1")
    sent = await ours("openai/gpt-4o")
    with openai.OpenAI() as sdk:
        expected = theirs(sdk.chat.completions.create, **sent.json)
    for name in "authorization", "openai-organization", "openai-project":
        assert sent.headers[name] == expected.headers[name]


async def test_the_keys_that_sign_requests_stay_out_of_the_log(env, home, work, model, root):
    env = env | AWS_KEYS | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1"}
    model.add(bash("echo $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN"), "done")
    async with Harness(cwd=work, env=env | {"AWS_BEDROCK_BASE_URL": root}) as harness:
        session = await harness.create_session(model="bedrock", mode="yolo")
        await session.run("go")
    assert "AKIDEXAMPLE [key removed] [key removed]" in model.requests[-1].results[0]
    assert not [path for path in home.rglob("*.jsonl") if b"made-up-se" in path.read_bytes()]
