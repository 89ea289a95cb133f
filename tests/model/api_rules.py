"""What each provider's API requires of a request. A check raises Broken for the first rule broken."""

import hashlib
import json
import re


class Broken(Exception):
    pass


def need(condition, rule):
    if not condition:
        raise Broken(rule)


def only(members, allowed, what):
    need(set(members) <= set(allowed.split()), f"{what} has an unknown member: {sorted(members)}")


def check_tool(name, schema):
    need(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"bad tool name {name}")
    need(schema.get("type") == "object", "a tool's schema must be of an object")


def without_cache_marks(value):
    if isinstance(value, dict):
        return {k: without_cache_marks(v) for k, v in value.items() if k != "cache_control"}
    return [without_cache_marks(v) for v in value] if isinstance(value, list) else value


THOUGHT = "I had better look first."


def signature(body, messages):
    """Covers all that came before the thinking, so that any edit of the history shows."""
    prefix = without_cache_marks([body.get("system"), body.get("tools"), messages])
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def check_anthropic_message(body, index, open_calls):
    message = body["messages"][index]
    only(message, "role content", "a message")
    blocks = message["content"]
    need(blocks, "content must not be empty")
    need(all(b["text"].strip() for b in blocks if b["type"] == "text"), "empty text block")
    answered = [b.get("tool_use_id") for b in blocks[: len(open_calls)]]
    need(sorted(map(str, answered)) == sorted(open_calls), "results must come first, for each call")
    need(sum(b["type"] == "tool_result" for b in blocks) == len(open_calls), "a result of no call")
    calls = [b for b in blocks if b["type"] == "tool_use"]
    need(all(isinstance(call["input"], dict) for call in calls), "input must be an object")
    if calls:
        need([b["type"] for b in blocks[:2]] == ["thinking", "redacted_thinking"], "lost thinking")
    for block in blocks:
        if block["type"] == "thinking":
            need(block["signature"] == signature(body, body["messages"][:index]), "bad signature")
            need(block["thinking"] == THOUGHT, "the thinking was changed")
            need("cache_control" not in block, "thinking cannot be marked for the cache")
    return [call["id"] for call in calls]


def check_anthropic(headers, body):
    need(headers.get("anthropic-version") == "2023-06-01", "anthropic-version is required")
    only(body, "model max_tokens messages system tools tool_choice thinking stream", "the request")
    need(body["model"] and body["max_tokens"] > 0, "model and max_tokens are required")
    need(json.dumps(body).count('"cache_control": {') <= 4, "at most four cache marks")
    for tool in body.get("tools", []):
        check_tool(tool["name"], tool["input_schema"])
    if thinking := body.get("thinking"):
        need("tool_choice" not in body, "a call cannot be forced while thinking")
        if thinking["type"] == "enabled":
            need(1024 <= thinking["budget_tokens"] < body["max_tokens"], "bad budget_tokens")
    need(body["messages"][0]["role"] == "user", "the first message must be the user's")
    open_calls = []
    for index in range(len(body["messages"])):
        open_calls = check_anthropic_message(body, index, open_calls)
    need(not open_calls, "a call has no result")


def check_openai(body):
    allowed = "model messages max_completion_tokens max_tokens tools tool_choice reasoning_effort"
    only(body, allowed + " stream stream_options", "the request")
    need(body["model"] and body["messages"], "model and messages are required")
    need(("max_tokens" in body) != ("max_completion_tokens" in body), "give one output cap")
    need(body.get("tools") or not {"tools", "tool_choice"} & set(body), "tools must not be empty")
    for tool in body.get("tools", []):
        need(tool["type"] == "function", "a tool must be a function")
        check_tool(tool["function"]["name"], tool["function"]["parameters"])
    open_calls = []
    for message in body["messages"]:
        has_only_calls = message["content"] is None and "tool_calls" in message
        need(has_only_calls or isinstance(message["content"], str), "content must be a string")
        if message["role"] == "tool":
            need(message["tool_call_id"] in open_calls, "a result of no call")
            open_calls.remove(message["tool_call_id"])
            continue
        need(not open_calls, "a call has no result")
        need(message.get("tool_calls") != [], "tool_calls must not be empty")
        for call in message.get("tool_calls", []):
            need(isinstance(json.loads(call["function"]["arguments"]), dict), "bad arguments")
            open_calls.append(call["id"])
    need(not open_calls, "a call has no result")


def sealed_reasoning(body, items):
    prefix = [body.get("instructions"), body.get("tools"), items]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def check_responses(body):
    allowed = "model input instructions max_output_tokens tools tool_choice reasoning include"
    only(body, allowed + " store stream", "the request")
    need(body["model"] and body["input"], "model and input are required")
    need(body["store"] is False, "the server would keep the target's source")
    for tool in body.get("tools", []):
        need(tool["strict"] is False, "a strict schema can have no optional member")
        check_tool(tool["name"], tool["parameters"])
    open_calls = []
    has_reasoned = False
    for index, item in enumerate(body["input"]):
        if item["type"] == "reasoning":
            sealed = sealed_reasoning(body, body["input"][:index])
            need(item.get("encrypted_content") == sealed, "the reasoning cannot be decrypted")
            following = body["input"][index + 1]
            need(following.get("role") != "user", "reasoning without its following item")
            has_reasoned = True
        elif item["type"] == "function_call":
            need(has_reasoned, "lost reasoning")
            need(isinstance(json.loads(item["arguments"]), dict), "bad arguments")
            open_calls.append(item["call_id"])
        elif item["type"] == "function_call_output":
            need(item["call_id"] in open_calls, "a result of no call")
            open_calls.remove(item["call_id"])
            has_reasoned = False
        elif item["role"] == "user":
            need(not open_calls, "a call has no result")
    need(not open_calls, "a call has no result")
