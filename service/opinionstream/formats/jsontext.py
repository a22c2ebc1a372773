"""JSON text to Python values, within the stated limits."""

import json
from typing import Any

import msgspec

from opinionstream.formats import UnreadableError
from opinionstream.limits import MAX_NESTING

TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} levels deep"


def parse_json(text: str) -> Any:
    try:
        value = _parse(text)
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise UnreadableError(f"not valid JSON: {describe(error)}") from None
    except ValueError:
        raise UnreadableError("not valid JSON: a number has too many digits") from None
    if text.count("[") + text.count("{") > MAX_NESTING and _is_too_deep(value):
        raise UnreadableError(TOO_DEEP)
    return value


def describe(error: json.JSONDecodeError) -> str:
    return f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"


def _parse(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        # Real producers write half an emoji, a raw tab or NaN, which only the slower parser takes.
        return json.loads(text, strict=False, parse_constant=lambda _: None)


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)
