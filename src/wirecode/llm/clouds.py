"""Where Azure, Bedrock and Vertex serve a model, which follows from their own variables."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from wirecode.llm.catalogue import describe
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Model
from wirecode.llm.routes import host_of

Env = Mapping[str, str]


def placed(model: Model, env: Env) -> Model:
    """`model` with its cloud's protocol, address and options. Raises if a setting is missing."""
    place = {"azure": _on_azure, "bedrock": _on_bedrock, "vertex": _on_vertex}
    return place[str(model.cloud)](model, env)


def address_variable(cloud: str, name: str) -> str | None:
    """The variable with which the vendor's own SDK for this model moves it, if it has its own."""
    if "claude" not in describe(name).quirks:
        return None
    variables = {
        "bedrock": "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
        "vertex": "ANTHROPIC_VERTEX_BASE_URL",
    }
    return variables.get(cloud)


def _first(env: Env, *variables: str) -> str | None:
    return next((value for name in variables if (value := env.get(name, "").strip())), None)


# ---- Azure


def _on_azure(model: Model, env: Env) -> Model:
    if not model.base_url:
        raise ProviderError(
            "invalid", "needs AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com"
        )
    if "/openai/deployments/" in model.base_url:  # the older API, which has a version in its query
        return replace(model, base_url=model.base_url.replace("/chat/completions", ""))
    # A deployment whose name tells nothing is most likely OpenAI's, and those all take Responses.
    kind = model.type if model.max_output else "openai_responses"
    return replace(model, type=kind, base_url=azure_url(model.base_url))


def azure_url(address: str) -> str:
    """The portal shows the address of a resource, and also those of single routes within it."""
    resource = re.sub(r"(?<=[^/])/(openai|api/projects|v1)(/.*)?$", "", address.partition("?")[0])
    return resource.rstrip("/") + "/openai/v1"


# ---- Bedrock


def _on_bedrock(model: Model, env: Env) -> Model:
    """Inference profiles, as in `global.anthropic.claude-...`, and plain ids have two hosts."""
    host = host_of(model.base_url)
    named = re.search(r"(bedrock-(?:mantle|runtime))(?:-fips)?\.([a-z0-9-]+)\.", host)
    region = named[2] if named else _aws_region(env)
    if not region:
        raise ProviderError("invalid", "needs a region: set AWS_REGION, such as us-east-1")
    if not re.fullmatch(r"[a-z0-9-]+", region):
        raise ProviderError("invalid", f"{region!r} is not an AWS region, like us-east-1")
    is_profile = re.match(r"arn:|(global|us|us-gov|eu|apac|jp|au|ca|in)\.", model.name)
    is_runtime = named[1] == "bedrock-runtime" if named else bool(is_profile)
    usual = f"bedrock-mantle.{region}.api.aws"
    if is_runtime:
        usual = f"bedrock-runtime.{region}.amazonaws.com"
    root = re.sub(r"(?<=[^/])(/anthropic|/openai)?(/v1)?$", "", model.base_url, count=1)
    root = root or f"https://{usual}"
    options = {"region": region, "aws_service": "bedrock" if is_runtime else "bedrock-mantle"}
    if "claude" in model.quirks or model.name.startswith("arn:"):
        model = replace(model, type="anthropic", base_url=f"{root}/anthropic")
    else:
        model = replace(model, base_url=f"{root}/openai/v1")
    return replace(model, options=model.options | options)


def _aws_region(env: Env) -> str | None:
    if region := _first(env, "AWS_REGION", "AWS_DEFAULT_REGION"):
        return region
    import configparser

    path = aws_file(env, "AWS_CONFIG_FILE", "config")
    profile = _first(env, "AWS_PROFILE") or "default"
    file = configparser.RawConfigParser(strict=False)
    try:
        file.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        raise ProviderError("invalid", f"{path} cannot be read; set AWS_REGION") from None
    sections = (f"profile {profile}", profile)
    return next((file[each].get("region") for each in sections if each in file), None)


def aws_file(env: Env, variable: str, name: str) -> str:
    home = env.get("HOME", "")
    path = _first(env, variable) or f"~/.aws/{name}"
    return home + path[1:] if path.startswith("~/") else path


# ---- Vertex


def _on_vertex(model: Model, env: Env) -> Model:
    projects = ["GOOGLE_CLOUD_PROJECT"]
    locations = ["GOOGLE_CLOUD_LOCATION"]
    if "claude" in model.quirks:
        model = replace(model, type="anthropic")
        projects.insert(0, "ANTHROPIC_VERTEX_PROJECT_ID")
        locations.insert(0, "CLOUD_ML_REGION")
    options = {"project": _first(env, *projects), "location": _first(env, *locations)}
    if model.type == "anthropic" and not options["project"]:
        raise ProviderError("invalid", f"needs a project: set {' or '.join(projects)}")
    given = {key: value for key, value in options.items() if value}
    return replace(model, options=model.options | given)


def vertex_scope(model: Model) -> tuple[str, str]:
    """The base URL, and the part of the path that names project and location."""
    project = model.options.get("project")
    location = model.options.get("location") or "global"
    if not re.fullmatch(r"[a-z0-9-]+", location):
        raise ProviderError("invalid", f"{location!r} is not a Vertex location, like us-central1")
    if location == "global" or not project:
        host = "aiplatform"
    else:
        host = f"{location}-aiplatform" if "-" in location else f"aiplatform.{location}.rep"
    scope = f"/projects/{project}/locations/{location}" if project else ""
    return model.base_url or f"https://{host}.googleapis.com", scope
