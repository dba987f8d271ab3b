"""A stdio server without an SDK, so that it starts at once and can bend the protocol.

Its argument is a JSON file of settings. Every message it gets is appended to `<file>.log`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

settings = json.loads(Path(sys.argv[1]).read_text())
NAMES = ["reply", "crash", "hang", "grow", "tick", "ask", "where"]
tools = settings.get("tools", [{"name": name, "inputSchema": {"type": "object"}} for name in NAMES])


def record(entry):
    with open(sys.argv[1] + ".log", "a") as log:
        print(json.dumps(entry), file=log)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def call(name, arguments, meta):
    match name:
        case "reply":
            return arguments
        case "halve":
            return {"content": [{"type": "text", "text": "cut \ud83d"}]}
        case "crash":
            os._exit(3)
        case "hang":
            return None
        case "grow":
            tools.extend(arguments["tools"])
            send(method="notifications/tools/list_changed")
        case "tick":
            for step in range(1, 5):
                time.sleep(0.15)
                progress = {"progressToken": meta["progressToken"], "progress": step, "total": 4}
                send(method="notifications/progress", params=progress)
        case "ask":
            send(id="form", method="elicitation/create", params=arguments)
            return text(json.loads(input())["result"])
        case "roots":
            send(id="roots", method="roots/list")
            answer = json.loads(input())
            return text([root["uri"] for root in answer.get("result", {}).get("roots", ())])
        case "where":
            return text({"cwd": os.getcwd(), "env": dict(os.environ)})
    return text([name, arguments])


record({"method": "start", "pid": os.getpid()})
if settings.get("stubborn"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    record({"method": "start", "pid": subprocess.Popen(["sleep", "60"]).pid})
print("a banner on stdout", flush=True)
print("\x1b[2Jstarting up", file=sys.stderr, flush=True)
while os.path.exists(sys.argv[1] + ".hold"):
    time.sleep(0.01)
for line in sys.stdin:
    request = json.loads(line)
    record(request)
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "plain", "version": "1"},
                "instructions": settings.get("instructions", ""),
            }
        case "tools/list":  # the last page points to itself
            start = int(params.get("cursor", 0))
            following = start + 3 if start + 3 < len(tools) else start
            result = {"tools": tools[start : start + 3], "nextCursor": str(following)}
        case "tools/call":
            result = call(params["name"], params.get("arguments", {}), params.get("_meta"))
        case _:
            result = None
            if "id" in request:
                send(id=request["id"], error={"code": -32601, "message": "Method not found"})
    if result is not None:
        send(id=request["id"], result=result)
if settings.get("stubborn"):
    time.sleep(60)
