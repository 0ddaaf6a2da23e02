"""Write docs/reference.md from the public docstrings and the option declarations."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import ppdm_duck
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.mining.queries import RecommendationOptions, RuleQuery
from ppdm_duck.options import ALL_BACKENDS, Option, get_options
from ppdm_duck.publishing.options import HideOptions

REFERENCE_PATH = Path(__file__).with_name("reference.md")
OPTIONS_CLASSES = {
    "Options of `hide`": HideOptions,
    "More options of `audit`": AuditOptions,
    "More options of mining": RuleQuery,
    "More options of `recommend`": RecommendationOptions,
}
_HEADER = """\
# Reference

`make docs` generates this page from the docstrings, where `help()` also shows an example of each
function. An option has the same name in Python, in SQL and in a policy file, and dashes for its
underscores on the command line.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n", re.MULTILINE)


def list_public_objects(module: ModuleType = ppdm_duck) -> Iterator[tuple[str, Any]]:
    """Yield the qualified name and the object of each public function, class and method."""
    prefix = module.__name__.replace("ppdm_duck", "ppdm")
    members = {name: getattr(module, name) for name in module.__all__}
    for name, member in members.items():
        if isinstance(member, ModuleType):
            continue
        yield f"{prefix}.{name}", member
        if inspect.isclass(member):
            for method_name, method in vars(member).items():
                # A method without sections is not part of the documented interface.
                if not method_name.startswith("_") and _has_sections(method):
                    yield f"{prefix}.{name}.{method_name}", getattr(member, method_name)
    for member in members.values():
        if isinstance(member, ModuleType):
            yield from list_public_objects(member)


def build_reference() -> str:
    """Return the page as Markdown."""
    parts, listed = [_HEADER], set[tuple[str, str]]()
    for title, options_class in OPTIONS_CLASSES.items():
        options = get_options(options_class).values()
        rows = [_format_option(each) for each in options if _get_key(each) not in listed]
        listed |= set(map(_get_key, options))
        header = "| Option | Default | Meaning | Backends |\n|---|---|---|---|"
        parts.append("\n".join([f"## {title}\n", header, *rows, ""]))
    parts.append("## Functions and classes\n")
    parts += (_format_object(name, member, listed) for name, member in list_public_objects())
    return "\n".join(parts)


def _has_sections(member: Any) -> bool:
    is_method = inspect.isroutine(member) and not isinstance(member, cached_property)
    return is_method and bool(_SECTION.search(inspect.getdoc(member) or ""))


def _get_key(option: Option) -> tuple[str, str]:
    return option.name, option.help


def _format_option(option: Option) -> str:
    default = "" if option.default in (None, ()) else f"`{option.default!r}`"
    backends = "All" if option.backends == ALL_BACKENDS else ", ".join(option.backends)
    return f"| `{option.name}` | {default} | {option.help} | {backends} |"


def _format_object(name: str, member: Any, listed_options: set[tuple[str, str]]) -> str:
    summary, *sections = _SECTION.split(inspect.getdoc(member) or "")
    parts = [f"### `{name}`", summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in ("Returns", "Yields"):
            parts.append(f"**{title}:** {' '.join(body.split())}")
        elif not title.startswith("Example"):
            parts.append(f"**{title}:**\n\n{_format_entries(body, listed_options)}")
    return "\n\n".join(parts) + "\n"


def _format_entries(body: str, listed_options: set[tuple[str, str]]) -> str:
    """Return `name: text` entries as a list, with the options of the tables on one line."""
    lines, option_names = [], []
    for entry in re.split(r"\n(?=    \S)", body.strip("\n")):
        name, _, text = " ".join(entry.split()).partition(": ")
        if (name, text) in listed_options:
            option_names.append(f"`{name}`")
        else:
            lines.append(f"- `{name}`: {text}")
    if option_names:
        lines.append(f"- {', '.join(option_names)}: see the tables of options.")
    return "\n".join(lines)


if __name__ == "__main__":
    REFERENCE_PATH.write_text(build_reference(), encoding="utf-8")
