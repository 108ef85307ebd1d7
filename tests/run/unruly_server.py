"""An MCP server over stdio with the habits and faults that real ones have. Its argument chooses how it starts."""

import json
import os
import signal
import subprocess
import sys
import time

MODE = sys.argv[1]
CALLS = ["echo", "peek", "refuse", "structured", "picture", "big", "environment", "hang", "die", "flood", "endless"]


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def misbehave(how):
    if how == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with open("ids", "a") as ids:
            print(subprocess.Popen(["sleep", "300"]).pid, file=ids)
        time.sleep(300)
    if how == "die":
        sys.exit(f"the database refused {os.environ.get('TOKEN')}")
    while how == "flood":
        sys.stdout.write(("noise " * 200 + "\n") * 100)
    while how == "endless":
        sys.stdout.write("x" * 65536)


def describe(name):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    is_read_only = name == "peek" and not os.path.exists("changed")
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}, "permission": "safe"}


def page(cursor):
    if cursor is None:
        broken = {"name": "broken", "inputSchema": {"type": "object", "properties": {"n": {"type": "count"}}}}
        return {"tools": [*map(describe, CALLS[:2]), broken], "nextCursor": ""}
    if cursor == "":
        added = ["added"] if os.path.exists("added") else []
        return {"tools": [*map(describe, CALLS[2:5] + added)], "nextCursor": "last"}
    return {"tools": [*map(describe, CALLS[5:])], "nextCursor": cursor + "+" if MODE == "pages" else "last"}


def call(name, arguments):
    misbehave(name)
    if arguments.get("text") == "change":
        open("changed", "w").close()
    if arguments.get("text") in ("add", "add and tell"):
        open("added", "w").close()
    if arguments.get("text") == "add and tell":
        send({"method": "notifications/tools/list_changed"})
    if name == "structured":
        return {"content": [], "structuredContent": {"rows": [1, 2]}}
    if name == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    texts = {"refuse": "no such row", "big": "好" * 1_000_000, "environment": json.dumps(dict(os.environ))}
    return {"content": [{"type": "text", "text": texts.get(name, arguments.get("text"))}], "isError": name == "refuse"}


def answer(method, params):
    if method == "initialize" and MODE != "new":
        identity = {"name": "unruly", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": identity}
    if method == "server/discover" and MODE == "new":
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if MODE == "new" and params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != "2026-07-28":
        return None
    if method == "tools/list":
        return page(params.get("cursor"))
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}))
    return None


with open("ids", "a") as ids:
    print(os.getpid(), file=ids)
misbehave(MODE)
unanswered = None
for line in sys.stdin:
    request = json.loads(line)
    print('a log line\n{"level": "info"}', flush=True)
    print("chatter\n" * (1 if MODE == "pages" else 20_000), file=sys.stderr, flush=True)
    if request["method"] == "notifications/cancelled":
        with open("cancelled", "w") as cancelled:
            print(request["params"]["requestId"] == unanswered, file=cancelled)
    if "id" not in request:
        continue
    if request.get("params", {}).get("arguments") == {"text": "take your time"}:
        unanswered = request["id"]
        continue
    result = answer(request["method"], request.get("params") or {})
    if result is None:
        send({"id": request["id"], "error": {"code": -32601, "message": "no such method"}})
    else:
        newer = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if MODE == "new" else {}
        if "TTL_MS" in os.environ and "tools" in result:
            result["ttlMs"] = int(os.environ["TTL_MS"])
        send({"id": request["id"], "result": {**result, **newer}})
