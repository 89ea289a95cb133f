"""scripted_server.py SCRIPT LOG: plays a model over three APIs on loopback, and prints its port.

It proves the protocol and the plumbing. It says nothing of how well a real model does.

SCRIPT is {"key", "delay", "always_thinks", "conversations": [{"when": [TEXT...], "turns": [TURN...]}]}.
A model that always thinks refuses a forced call. A request
belongs to the first conversation whose every TEXT is in its system prompt or first message, and
gets the turn that follows its assistant messages. A turn may have:

    calls    [[NAME, ARGUMENTS]...]; a string of arguments is sent as it is
    text     what the model says
    stop     truncated, refused, paused, context_full or unheard_of
    faults   what to do first, one for each try: "drop", "garbage", "hang" or {status, headers, message};
             or, once the stream has begun, "stall", "cut" or {in_stream: ERROR_TYPE, message}
    seconds  how long the stream lasts
    whole    true to send one body in place of a stream
    always   a fault that never ends
    usage    false to report none

LOG gets a line for each request: api, body, key, status, tokens, at_once, time, reply, events and any
rule broken.
"""

import hashlib
import itertools
import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import api_rules
import api_streams

APIS = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai", "/v1/responses": "responses"}
ANTHROPIC_STOPS = {
    "truncated": "max_tokens",
    "refused": "refusal",
    "paused": "pause_turn",
    "context_full": "model_context_window_exceeded",
    "unheard_of": "unheard_of",
}
CACHED = 7


def history(body):
    return body.get("messages") or body["input"]


def call_id(body, index):
    return "call_" + hashlib.sha256(f"{history(body)}{index}".encode()).hexdigest()[:12]


def anthropic_reply(body, turn, tokens_in, tokens_out):
    signed = api_rules.signature(body, body["messages"])
    content = [
        {"type": "thinking", "thinking": api_rules.THOUGHT, "signature": signed},
        {"type": "redacted_thinking", "data": "c2VhbGVk"},
        {"type": "text", "text": turn.get("text", "")},
    ]
    for index, (name, arguments) in enumerate(turn.get("calls", [])):
        call = {"id": call_id(body, index), "name": name, "input": arguments}
        content.append({"type": "tool_use", **call})
    usual = "tool_use" if turn.get("calls") else "end_turn"
    usage = {"input_tokens": tokens_in - CACHED - 2, "output_tokens": tokens_out}
    reply = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": ANTHROPIC_STOPS.get(turn.get("stop"), usual),
        "usage": {**usage, "cache_read_input_tokens": CACHED, "cache_creation_input_tokens": 2},
    }
    if turn.get("stop") == "refused":
        reply["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    return reply


def openai_reply(body, turn, tokens_in, tokens_out):
    message = {"role": "assistant", "content": turn.get("text"), "refusal": None}
    for index, (name, arguments) in enumerate(turn.get("calls", [])):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = {"id": call_id(body, index), "function": {"name": name, "arguments": text}}
        message.setdefault("tool_calls", []).append({"type": "function", **call})
    if turn.get("stop") == "refused":
        message["refusal"] = "Not this."
    finish = {"truncated": "length", "context_full": "length", "unheard_of": "unheard_of"}.get(
        turn.get("stop"), "tool_calls" if turn.get("calls") else "stop"
    )
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "prompt_tokens_details": {"cached_tokens": CACHED},
        },
    }


def responses_reply(body, turn, tokens_in, tokens_out):
    sealed = api_rules.sealed_reasoning(body, body["input"])
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed}]
    parts = [{"type": "output_text", "text": turn["text"], "annotations": []}] if "text" in turn else []
    if turn.get("stop") == "refused":
        parts = [{"type": "refusal", "refusal": "Not this."}]
    if parts:
        message = {"id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary"}
        output.append({"type": "message", **message, "content": parts})
    for index, (name, arguments) in enumerate(turn.get("calls", [])):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = {"id": f"fc_{index}", "call_id": call_id(body, index), "name": name, "arguments": text}
        output.append({"type": "function_call", "status": "completed", **call})
    is_cut = turn.get("stop") in ("truncated", "context_full")
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": tokens_in,
            "input_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": 2},
            "output_tokens": tokens_out,
            "output_tokens_details": {"reasoning_tokens": 1},
            "total_tokens": tokens_in + tokens_out,
        },
    }


REPLIES = {"anthropic": anthropic_reply, "openai": openai_reply, "responses": responses_reply}


def turn_for(body):
    items = history(body)
    roles = [item.get("role") for item in items]
    system = body.get("system") or body.get("instructions")
    opening = json.dumps([system, items[: roles.index("user") + 1]])
    is_models = [
        item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")
        for item in items
    ]
    # In the Responses API, one turn is several items.
    starts = sum(now and not before for before, now in itertools.pairwise(is_models))
    taken = starts if "input" in body else sum(is_models)
    for conversation in script["conversations"]:
        if all(text in opening for text in conversation.get("when", [])):
            turns = conversation["turns"]
            return turns[min(taken, len(turns) - 1)]
    raise api_rules.Broken("the script has no such conversation")


class Handler(BaseHTTPRequestHandler):
    under_way = 0

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        entry = {"api": APIS.get(self.path), "body": json.loads(raw), "time": time.monotonic()}
        entry["key"] = self.headers.get("x-api-key", "") if entry["api"] == "anthropic" else bearer
        with lock:
            Handler.under_way += 1
            entry["at_once"] = Handler.under_way
        time.sleep(script.get("delay", 0))
        with lock:
            try:
                outcome = self.decide(entry, len(raw))
            except (api_rules.Broken, LookupError, TypeError, ValueError) as error:
                entry["broken"] = repr(error)
                outcome = {"status": 400, "message": repr(error)}
            Handler.under_way -= 1
            entry["status"] = outcome if isinstance(outcome, str) else outcome["status"]
            print(json.dumps(entry), file=log, flush=True)
        self.respond(entry["api"], outcome)

    def decide(self, entry, size):
        body = entry["body"]
        if not entry["api"]:
            return {"status": 404, "message": "no such path"}
        if entry["key"] != script.get("key", ""):
            return {"status": 401, "message": f"the key {entry['key']} is wrong"}
        api_rules.need(self.headers["content-type"] == "application/json", "not JSON")
        if entry["api"] == "anthropic":
            api_rules.check_anthropic(self.headers, body)
        elif entry["api"] == "responses":
            api_rules.check_responses(body)
        else:
            api_rules.check_openai(body)
        api_rules.need(body["stream"], "a long reply would time out")
        if script.get("always_thinks") and body.get("tool_choice") in ("required", {"type": "any"}):
            return {"status": 400, "message": "tool_choice: this model cannot be made to call"}
        turn = turn_for(body)
        fault = turn["faults"].pop(0) if turn.get("faults") else turn.get("always")
        if fault and fault not in ("stall", "cut") and "in_stream" not in fault:
            return fault
        # As dear as a call can be: a token for each byte, and a reply that fills its cap.
        cap = body.get("max_tokens") or body.get("max_output_tokens") or body["max_completion_tokens"]
        reply = REPLIES[entry["api"]](body, turn, size, cap)
        is_unasked = entry["api"] == "openai" and body.get("stream_options") != {"include_usage": True}
        if turn.get("usage") is False or is_unasked:
            del reply["usage"]
        events = list(api_streams.EVENTS[entry["api"]](reply))
        if isinstance(fault, dict):
            error = {"type": fault["in_stream"], "message": fault.get("message", "try later")}
            return {"status": 200, "events": [events[0], api_streams.error_event(entry["api"], error)]}
        if fault:
            return {"status": 200, "events": events[: len(events) // 2], "then": fault}
        entry.update(tokens=size + cap, reply=reply, events=events)
        if turn.get("whole"):
            return {"status": 200, "reply": reply}
        return {"status": 200, "events": events, "seconds": turn.get("seconds", 0)}

    def stream(self, api, outcome):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in outcome["events"]:
            time.sleep(outcome.get("seconds", 0) / len(outcome["events"]))
            self.wfile.write(api_streams.wire(event))
        if outcome.get("then") == "stall":
            self.rfile.read(1)
        elif api == "openai" and "then" not in outcome:
            self.wfile.write(b"data: [DONE]\n\n")

    def respond(self, api, outcome):
        if "events" in outcome:
            self.stream(api, outcome)
            return
        if outcome == "hang":
            self.rfile.read(1)
        if outcome in ("drop", "hang"):
            return
        if outcome == "garbage":
            outcome = {"status": 200, "reply": "<html>"}
        error = {"error": {"type": "error", "message": outcome.get("message", "try later")}}
        usual = {"type": "error", **error} if api == "anthropic" else error
        data = json.dumps(outcome.get("reply", usual)).encode()
        self.send_response(outcome["status"])
        for name, value in {"content-length": len(data), **outcome.get("headers", {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def end_with_parent(parent):
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


lock = threading.Lock()
with open(sys.argv[1]) as file:
    script = json.load(file)
with open(sys.argv[2], "a") as log:
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=end_with_parent, args=[os.getppid()], daemon=True).start()
    print(server.server_port, os.getpid(), flush=True)
    server.serve_forever()
