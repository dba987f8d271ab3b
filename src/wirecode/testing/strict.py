"""Reads a request in any of the four protocols, and refuses what a real provider refuses."""

import json
import re
from collections.abc import Iterable
from typing import Any

from wirecode.testing.script import Json, Request

FOREIGN_CALL = "skip_thought_signature_validator"


class InvalidRequest(Exception):
    pass


def signature(protocol: str, model: str) -> str:
    """What this server signs reasoning with, so that it can tell whose reasoning comes back."""
    return f"{protocol}:{model}".encode().hex() * 2  # also valid as base64, which Gemini needs


def need(holds: Any, rule: str) -> None:
    if not holds:
        raise InvalidRequest(rule)


class Reading:
    """Fills in a request's protocol-neutral fields while checking the rules that all share."""

    def __init__(self, request: Request, signed: str) -> None:
        self.request = request
        self.signed = signed
        self.waiting: list[str] = []
        self.seen: set[str] = set()

    def tool(self, name: str, schema: Json) -> None:
        need(re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.A), f"invalid tool name {name!r}")
        need(name not in self.request.tools, f"tool {name} is declared twice")
        need(schema.get("type") == "object", f"the schema of {name} must be of type object")
        self.request.tools.append(name)

    def settled(self) -> None:
        need(not self.waiting, f"tool calls {self.waiting} are not followed by their results")

    def user(self, text: str) -> None:
        self.settled()
        need(text.strip(), "user text must not be blank")
        if text.startswith("<situation>"):
            self.request.situation = text
        else:
            self.request.user_texts.append(text)

    def call(self, id: str, name: str, arguments: Any) -> None:
        need(re.fullmatch(r"[\w-]{1,40}", id, re.A), f"invalid tool call id {id!r}")
        need(id not in self.seen, f"tool call id {id} is used twice")
        need(re.fullmatch(r"[\w-]{1,64}", name, re.A), f"invalid tool call name {name!r}")
        need(isinstance(arguments, dict), f"the arguments of {id} must be a JSON object")
        self.seen.add(id)
        self.waiting.append(id)

    def result(self, id: str, text: str) -> None:
        need(self.waiting[:1] == [id], f"the result for {id} does not answer the next open call")
        self.waiting.pop(0)
        self.request.results.append(text)

    def reasoning(self, signed: str | None) -> None:
        need(signed == self.signed, "reasoning is unsigned, or was signed by another model")


def _texts(content: str | list[Json] | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if "text" in part]


def chat(body: Json, read: Reading) -> None:
    need(body.get("tools") != [], "tools must not be an empty array")
    for tool in body.get("tools", ()):
        read.tool(tool["function"]["name"], tool["function"]["parameters"])
    for at, message in enumerate(body["messages"]):
        role = message["role"]
        content = message.get("content")
        if role in ("system", "developer"):
            need(at == 0, "the system message must come first")
            read.request.system = "".join(_texts(content))
        elif role == "user":
            read.settled()
            need(content, "a user message must not be empty")
            for text in _texts(content):
                read.user(text)
        elif role == "tool":
            need(isinstance(content, str) or len(_texts(content)) == len(content), "text only")
            read.result(message["tool_call_id"], "".join(_texts(content)))
        else:
            read.settled()
            calls = message.get("tool_calls")
            need(role == "assistant", f"unknown role {role}")
            need(calls != [], "tool_calls must not be an empty array")
            need(calls or "".join(_texts(content)).strip(), "an assistant message is empty")
            if calls and body.get("thinking", {}).get("type") == "enabled":
                need("reasoning_content" in message, "reasoning_content is missing")
            for call in calls or ():
                function = call["function"]
                read.call(call["id"], function["name"], json.loads(function["arguments"]))
    need(any(message["role"] == "user" for message in body["messages"]), "no user message")


def responses(body: Json, read: Reading) -> None:
    need(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    read.request.system = body.get("instructions", "")
    _responses_tools(body.get("tools", ()), read)
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        kind = item.get("type", "message")
        if kind == "reasoning":
            read.reasoning(item.get("encrypted_content"))
            need("summary" in item, "a reasoning item needs its summary")
            need(following.get("role") != "user", "reasoning without its following item")
        elif kind == "additional_tools":
            _responses_tools(item["tools"], read)
        elif kind == "function_call":
            read.call(item["call_id"], item["name"], json.loads(item["arguments"]))
        elif kind == "custom_tool_call":
            read.call(item["call_id"], item["name"], {"input": item["input"]})
        elif kind in ("function_call_output", "custom_tool_call_output"):
            read.result(item["call_id"], "".join(_texts(item["output"])))
        elif item.get("role") == "user":
            need(item["content"], "a user message must not be empty")
            for text in _texts(item["content"]):
                read.user(text)


def _responses_tools(tools: Iterable[Json], read: Reading) -> None:
    """Only functions have a schema. Custom tools take free text, and hosted ones have no name."""
    for tool in tools:
        if tool["type"] == "function":
            read.tool(tool["name"], tool["parameters"])
        elif tool["type"] == "custom":
            read.tool(tool["name"], {"type": "object"})
        elif tool["type"] == "namespace":
            _responses_tools(tool["tools"], read)


def anthropic(body: Json, read: Reading) -> None:
    if read.request.path.endswith(":streamRawPredict"):  # on Vertex
        need(body.get("anthropic_version"), "anthropic_version is required")
        need("model" not in body, "model: Extra inputs are not permitted")
    else:
        need(read.request.headers.get("anthropic-version"), "anthropic-version is required")
    need(read.request.body.count(b'"cache_control":{') <= 4, "at most 4 cache_control marks")
    need(body["max_tokens"] >= 1, "max_tokens must be positive")
    if budget := body.get("thinking", {}).get("budget_tokens"):
        need(1024 <= budget < body["max_tokens"], "budget_tokens must be in [1024, max_tokens)")
    read.request.system = "".join(_texts(body.get("system")))
    for tool in body.get("tools", ()):
        read.tool(tool["name"], tool["input_schema"])
        need(not {"oneOf", "anyOf", "allOf"} & set(tool["input_schema"]), "a union at the root")
    for at, message in enumerate(body["messages"]):
        role = message["role"]
        content = message["content"]
        need(role == ("user", "assistant")[at % 2], "roles must alternate, starting with user")
        need(content, "a message must not be empty")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_result":
                read.result(block["tool_use_id"], "".join(_texts(block.get("content"))))
            elif block["type"] == "tool_use":
                read.call(block["id"], block["name"], block["input"])
            elif block["type"] == "thinking":
                read.reasoning(block.get("signature"))
                need("cache_control" not in block, "thinking takes no cache_control")
            elif block["type"] == "text":
                need(block["text"].strip(), "text blocks must not be blank")
                if role == "user":
                    read.user(block["text"])
        if role == "user":
            read.settled()


def google(body: Json, read: Reading) -> None:
    read.request.system = "".join(_texts(body.get("systemInstruction", {}).get("parts")))
    for group in body.get("tools", ()):
        for tool in group["functionDeclarations"]:
            read.tool(tool["name"], tool["parametersJsonSchema"])
    need(body["contents"][-1]["role"] == "user", "the last turn must be the user's")
    expected = {"user"}
    for content in body["contents"]:
        need(content["role"] in expected, "roles must alternate")
        need(content["parts"], "parts must not be empty")
        responses = ["functionResponse" in part for part in content["parts"]]
        need(all(responses) or not any(responses), "function responses need their own content")
        expected = {"user", "model"} if any(responses) else {"user", "model"} - {content["role"]}
        for part in content["parts"]:
            if part.get("thoughtSignature", FOREIGN_CALL) != FOREIGN_CALL:
                read.reasoning(part["thoughtSignature"])
            if call := part.get("functionCall"):
                need(read.waiting or "thoughtSignature" in part, "missing a thought_signature")
                read.call(call.get("id", f"n{len(read.seen)}"), call["name"], call["args"])
            elif answer := part.get("functionResponse"):
                text = "".join(map(str, answer["response"].values()))
                read.result(answer.get("id", f"n{len(read.request.results)}"), text)
            elif "text" in part and content["role"] == "user":
                read.user(part["text"])
        if content["role"] == "user":
            read.settled()
