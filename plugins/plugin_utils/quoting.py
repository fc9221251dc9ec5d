"""Keeps the value of "{{ name }}" whole in a YAML template, whatever quotes, backslashes or line ends it has."""

from __future__ import annotations

import bisect
import contextlib
import re
import uuid
from collections.abc import Callable

import yaml
from ansible.errors import AnsibleActionFail
from jinja2 import Environment, TemplateSyntaxError

UNSAFE_IN_DOUBLE_QUOTES = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]')

Token = tuple[int, str, str]


def render_yaml(name: str, template: str, render: Callable[[str], str]) -> str:
    """Marks each expression that stands in quotes, renders, and escapes what lies between the marks."""
    try:
        tokens = list(Environment(keep_trailing_newline=True).lex(template))
    except TemplateSyntaxError:
        return render(template)  # Ansible words the error
    mark, quotes = str(uuid.uuid4().int), iter(quotes_around_expressions(tokens))
    marked, quote = [], ""
    for _line, kind, text in tokens:
        if kind == "variable_begin" and (quote := next(quotes)):
            text = mark + quote + text
        marked.append(text + mark if kind == "variable_end" and quote else text)
    return re.sub(f"(?s){mark}([\"'])(.*?){mark}", lambda found: escape(name, found), render("".join(marked)))


def quotes_around_expressions(tokens: list[Token]) -> list[str]:
    """Asks YAML's scanner about an outline of the template, in which each expression is one letter."""
    outline, places = "", []
    for _line, kind, text in tokens:
        if kind == "data":
            outline += text.replace("\t", " ")
        elif kind == "variable_begin":
            places.append(len(outline))
            # At the start of a line it may stand for whole entries, and a letter there would be no YAML.
            outline += "x" if outline[outline.rfind("\n") + 1 :].strip() else ""
    quotes = [""] * len(places)
    with contextlib.suppress(yaml.YAMLError):  # the file is HCL, or the binary will say what is wrong
        for token in yaml.scan(outline) if places else []:
            if isinstance(token, yaml.ScalarToken) and token.style in ('"', "'"):
                first = bisect.bisect_right(places, token.start_mark.index)
                for index in range(first, bisect.bisect_left(places, token.end_mark.index)):
                    quotes[index] = token.style
    return quotes


def escape(name: str, marked: re.Match[str]) -> str:
    quote, value = marked.groups()
    if quote == '"':
        return UNSAFE_IN_DOUBLE_QUOTES.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", value)
    if "\n" in value or "\r" in value:
        line = marked.string.count("\n", 0, marked.start()) + 1
        raise AnsibleActionFail(f"{name}:{line}: single quotes would lose this value's line ends; use double quotes")
    return value.replace("'", "''")
