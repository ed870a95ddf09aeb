"""The comment after an expression: its type, its source, and in a saved file its exact names."""

import json
import re
from dataclasses import dataclass, replace

from irviz.ir import Span
from irviz.ir.source import shareable_path
from irviz.text.names import STRING, quote
from irviz.text.type_text import type_text

_is_plain_source = re.compile(r'(?:(?!\*/)[^"=])*').fullmatch
_KEY = re.compile(
    rf"{STRING}?|(?:^|\s)(ty|span|file|code|scope|phase|tensor|declared|name|default)="
)
_PLACE = re.compile(r"(.*):([0-9]{1,18}):([0-9]{1,18})", re.DOTALL)


def span_fields(span: Span, *, exact: bool) -> list[str]:
    """The `key=value` parts for a source. Unless `exact`, one name is enough."""
    fields = []
    if span.name or span.line or span.column:
        is_plain = span.name.isprintable() and _is_plain_source(span.name)
        name = span.name if is_plain else quote(span.name)
        fields.append(f"span={name}:{span.line}:{span.column}")
    if span.file:
        # An absolute path would give the user's folders away to whoever gets the text.
        fields.append(f"file={quote(shareable_path(span.file))}")
    if exact:
        told = {"code": span.code, "scope": span.scope, "phase": span.phase}
        fields += [f"{key}={quote(value)}" for key, value in told.items() if value]
    if span.tensor and (exact or not fields):
        fields.append(f"tensor={quote(span.tensor)}")
    if span.declared is not None and exact:
        fields.append(f"declared={type_text(span.declared)}")
    return fields


@dataclass(frozen=True)
class Comment:
    """What a comment says. The types are still text, since few are ever needed."""

    type: str | None = None
    declared: str | None = None
    name: str | None = None
    span: Span | None = None
    is_default: bool = False


def read_comment(comment: str) -> Comment:
    """The fields of `/* ... */`. Prose has none."""
    text = comment[2:-2].strip()
    keys = [match for match in _KEY.finditer(text) if match[1]]
    if not keys or keys[0].start() > 0:
        return Comment()
    ends = [match.start() for match in keys[1:]] + [len(text)]
    fields = {match[1]: text[match.end() : end] for match, end in zip(keys, ends, strict=True)}
    span = None
    place = _PLACE.fullmatch(fields.get("span", ""))
    if place or fields.keys() & {"tensor", "file", "scope"}:
        name, line, column = place.groups() if place else ("", 0, 0)
        wanted = "tensor", "file", "code", "scope", "phase"
        tensor, file, code, scope, phase = (_unquoted(fields.get(key, "")) for key in wanted)
        span = Span(_unquoted(name), int(line), int(column), tensor, file=file)
        span = (
            replace(span, code=code, scope=scope, phase=phase) if code or scope or phase else span
        )
    name_hint = _unquoted(fields["name"]) if "name" in fields else None
    return Comment(fields.get("ty"), fields.get("declared"), name_hint, span, "default" in fields)


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text
