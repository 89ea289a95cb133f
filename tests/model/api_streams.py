"""Cuts a whole reply into the events in which each API streams it."""

import json


def pieces(text):
    """Short, so that names, keys and JSON tokens are split; long texts get longer ones."""
    size = max(5, len(text) // 8)
    return [text[start : start + size] for start in range(0, len(text), size)]


def anthropic_block(block):
    """Gives the block as it starts, and the deltas that fill it."""
    if block["type"] == "text":
        return {**block, "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(block["text"])]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(block["thinking"])]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return {**block, "thinking": "", "signature": ""}, deltas
    if block["type"] == "tool_use":
        given = block["input"]
        text = given if isinstance(given, str) else json.dumps(given) if given else ""
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in ["", *pieces(text)]]
        return {**block, "input": {}}, deltas
    return block, []


def anthropic(reply):
    usage = reply.get("usage", {})
    start = {**reply, "content": [], "stop_reason": None, "stop_details": None}
    yield {"type": "message_start", "message": {**start, "usage": {**usage, "output_tokens": 1}}}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        empty, deltas = anthropic_block(block)
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {name: reply.get(name) for name in ("stop_reason", "stop_details")}
    counts = {"server_tool_use": None, "output_tokens": usage.get("output_tokens", 0)}
    yield {"type": "message_delta", "delta": ending, "usage": counts}
    yield {"type": "message_stop"}


def openai(reply):
    common = {name: reply[name] for name in ("id", "created", "model")}
    common["object"] = "chat.completion.chunk"

    def chunk(delta, finish=None):
        return {**common, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    choice = reply["choices"][0]
    yield chunk({"role": "assistant"})
    for name in ("content", "refusal"):
        yield from (chunk({name: piece}) for piece in pieces(choice["message"][name] or ""))
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        function = {**call["function"], "arguments": ""}
        yield chunk({"tool_calls": [{**call, "index": index, "function": function}]})
        for piece in pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if "usage" in reply:
        yield {**common, "choices": [], "usage": reply["usage"]}


def response_events(reply):
    start = {**reply, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": start}
    for index, item in enumerate(reply["output"]):
        unfinished = {n: item[n][:0] for n in ("content", "arguments", "encrypted_content") if n in item}
        place = {"output_index": index}
        yield {"type": "response.output_item.added", **place, "item": {**item, **unfinished}}
        for piece in pieces(item.get("arguments", "")):
            kind = "response.function_call_arguments.delta"
            yield {"type": kind, **place, "item_id": item["id"], "delta": piece}
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response." + reply["status"], "response": reply}


def responses(reply):
    for number, event in enumerate(response_events(reply)):
        yield {**event, "sequence_number": number}


def error_event(api, error):
    if api == "responses":
        return {"type": "error", "sequence_number": 1, "code": error["type"], "message": error["message"]}
    return {"type": "error", "error": error} if api == "anthropic" else {"error": error}


def wire(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


EVENTS = {"anthropic": anthropic, "openai": openai, "responses": responses}
