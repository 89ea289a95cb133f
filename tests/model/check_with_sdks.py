#!/usr/bin/env python3
"""Checks every request that the tests send against the types of the providers' official SDKs.

    pip install anthropic openai && tests/model/check_with_sdks.py [BUILD | LOG]

It runs the suites model-tests and agents-tests, which call only the scripted server on loopback.
Given that server's LOG, it checks only that. The server's events must fit the SDKs' types too, and
the SDKs' own code must put them together into the reply that the server meant.
"""

import collections.abc
import functools
import json
import os
import subprocess
import sys
import tempfile
import types
import typing
from pathlib import Path

import anthropic
import openai
import pydantic
import typing_extensions
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

REQUESTS = {
    "anthropic": MessageCreateParamsStreaming,
    "openai": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
}
EVENTS = {
    "anthropic": pydantic.TypeAdapter(anthropic.types.RawMessageStreamEvent),
    "openai": pydantic.TypeAdapter(openai.types.chat.ChatCompletionChunk),
    "responses": pydantic.TypeAdapter(openai.types.responses.ResponseStreamEvent),
}
WRAPPERS = (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated)
LISTS = (list, collections.abc.Iterable, collections.abc.Sequence)


@functools.cache
def members_of(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def fits_typed_dict(value, kind):
    members = members_of(kind)
    required = [n for n, m in members.items() if typing.get_origin(m) is typing_extensions.Required]
    return (
        isinstance(value, dict)
        and all(name in value for name in required)
        and all(name in members and fits(item, members[name]) for name, item in value.items())
    )


def fits(value, kind):
    """Stricter than pydantic, which passes over unknown members and never looks into iterables."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in WRAPPERS:
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, choice) for choice in arguments)
    if origin in (typing.Literal, typing_extensions.Literal):
        return value in arguments
    if origin in LISTS:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if typing_extensions.is_typeddict(kind):
        return fits_typed_dict(value, kind)
    return kind is object or type(value) is kind


def check_the_check(api, body):
    """A check that cannot fail proves nothing."""
    name = "input" if api == "responses" else "messages"
    for wrong in ({"model": 1}, {"unknown": 1}, {name: [{**body[name][0], "role": "nobody"}]}):
        assert not fits({**body, **wrong}, REQUESTS[api]), wrong


def assembled(api, raw_events):
    events = [EVENTS[api].validate_python(e) for e in raw_events if e.get("type") != "ping"]
    if api == "anthropic":
        message, buffers = None, {}
        for event in events:
            message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
        return message
    if api == "openai":
        chat = ChatCompletionStreamState()
        for event in events:
            chat.handle_chunk(event)
        return chat.current_completion_snapshot
    state = ResponseStreamState(input_tools=openai.omit, text_format=openai.omit)
    return [state.handle_event(event) for event in events][-1][-1].response


def holds(whole, part):
    """The SDKs add members of their own."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(n), v) for n, v in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part or not (whole or part)


def logged_exchanges(build):
    if build.is_file():
        yield from map(json.loads, build.read_text().splitlines())
        return
    with tempfile.TemporaryDirectory() as folder:
        for suite in ("model/model-tests", "agents/agents-tests"):
            environment = {**os.environ, "CRS_TEST_REQUESTS": folder}
            subprocess.run([build / "tests" / suite], env=environment, check=True)
        for log in Path(folder).iterdir():
            yield from map(json.loads, log.read_text().splitlines())


def main():
    counts = collections.Counter()
    for entry in logged_exchanges(Path(sys.argv[1] if sys.argv[1:] else "build")):
        api, reply = entry["api"], entry.get("reply", {})
        # Only LiteLLM's requests have marks here, and the test with its proxy checks those.
        if api == "openai" and "cache_control" in entry["body"]["messages"][0]:
            continue
        if not fits(entry["body"], REQUESTS[api]):
            sys.exit(f"this request does not fit the {api} SDK's type: {json.dumps(entry['body'])}")
        check_the_check(api, entry["body"])
        counts[f"{api} requests"] += 1
        # Some replies are wrong on purpose.
        is_odd = "unheard_of" in str(reply) or '"input": "' in json.dumps(reply)
        if "usage" in reply and not is_odd:
            if not holds(assembled(api, entry["events"]).to_dict(warnings=False), reply):
                sys.exit(f"the {api} SDK makes another reply of: {json.dumps(entry['events'])}")
            counts[f"{api} replies"] += 1
    print(f"anthropic {anthropic.__version__}, openai {openai.__version__}: all fit:", dict(counts))
    return int(len(counts) != 2 * len(REQUESTS))


if __name__ == "__main__":
    sys.exit(main())
