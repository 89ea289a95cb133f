#!/usr/bin/env python3
"""Checks every request that the tests send against the types of the providers' official SDKs.

    pip install anthropic openai && tests/model/check_with_sdks.py [BUILD]

It runs the suites model-tests and agents-tests, which call only the scripted server on loopback.
That server's replies are checked against the SDKs' types as well.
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
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

REQUESTS = {
    "anthropic": MessageCreateParamsNonStreaming,
    "openai": CompletionCreateParamsNonStreaming,
}
REPLIES = {"anthropic": anthropic.types.Message, "openai": openai.types.chat.ChatCompletion}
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
    first = body["messages"][0]
    for wrong in ({"model": 1}, {"unknown": 1}, {"messages": [{**first, "role": "nobody"}]}):
        assert not fits({**body, **wrong}, REQUESTS[api]), wrong


def logged_exchanges(build):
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
        if not fits(entry["body"], REQUESTS[api]):
            sys.exit(f"this request does not fit the {api} SDK's type: {json.dumps(entry['body'])}")
        check_the_check(api, entry["body"])
        counts[f"{api} requests"] += 1
        # Some replies are wrong on purpose.
        is_odd = "unheard_of" in str(reply) or '"input": "' in json.dumps(reply)
        if "usage" in reply and not is_odd:
            REPLIES[api].model_validate(reply)
            counts[f"{api} replies"] += 1
    print(f"anthropic {anthropic.__version__}, openai {openai.__version__}: all fit:", dict(counts))
    return int(len(counts) != 4)


if __name__ == "__main__":
    sys.exit(main())
