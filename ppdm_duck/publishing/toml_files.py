"""Reading versioned TOML files, and validating their keys against the types of options."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_type_hints

from ppdm_duck.errors import OptionError
from ppdm_duck.io import paths
from ppdm_duck.options import get_options, raise_option_errors


def read_versioned_toml(file: Path, version: int) -> dict[str, Any]:
    """Parse a TOML file, whose key `version` must equal `version`."""
    try:
        with paths.translate_read_errors([file]):
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"{file} is not valid TOML: {error}.") from None
    if "version" not in table:
        raise OptionError(f"{file} has no version. Begin it with: version = {version}")
    if table["version"] != version:
        raise OptionError(
            f"{file} has version {table['version']!r}, and this ppdm-duck reads version {version}. "
            "Correct it, or upgrade ppdm-duck."
        )
    return table


def get_field_types(options_class: type) -> dict[str, Any]:
    """Return the type of each field of a dataclass."""
    hints = get_type_hints(options_class)
    return {member.name: hints[member.name] for member in fields(options_class)}


def get_option_types(options_class: type) -> dict[str, Any]:
    """Return the type of each declared option that a file may set."""
    options = get_options(options_class).items()
    return {name: get_field_types(option.owner)[name] for name, option in options if option.flag}


def check_keys(table: Mapping[str, Any], types: Mapping[str, Any], location: str) -> None:
    """Reject unknown keys and values of the wrong type, without quoting a possibly secret value."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError  # slow to import

    config = ConfigDict(strict=True, arbitrary_types_allowed=True, hide_input_in_errors=True)
    messages = []
    for name, value in table.items():
        if name not in types:
            [nearest] = get_close_matches(name, types, n=1, cutoff=0)
            messages.append(f'{location} has the unknown key "{name}". The nearest is "{nearest}".')
            continue
        try:
            TypeAdapter(types[name], config=config).validate_python(value)
        except ValidationError as error:
            # TOML has no form for the Python classes that some options also accept.
            causes = (
                detail["msg"] for detail in error.errors() if detail["type"] != "is_instance_of"
            )
            expected = "; or ".join(dict.fromkeys(causes)).replace("Input should be ", "")
            messages.append(f'In {location}, "{name}" has the wrong type. Give {expected}.')
    raise_option_errors(messages)
