"""Option declarations, from which macros, policy keys, command flags and the reference derive.

An options class is a frozen dataclass. Each of its fields is an option, made with `declare_option`,
another options class, or an internal value that parsing leaves at its default. Its `__post_init__`
checks single values, and then passes a message for each invalid combination to `reject_conflicts`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, make_dataclass
from functools import cache
from inspect import cleandoc
from textwrap import fill
from typing import Any, NamedTuple, cast

from ppdm_duck.errors import OptionError

DUCKDB, POSTGRES, SPARK, SCRIPT = "DuckDB", "PostgreSQL", "Spark", "scripts"
LOCAL_BACKENDS = (DUCKDB,)
LIVE_BACKENDS = (DUCKDB, POSTGRES, SPARK)
ALL_BACKENDS = (*LIVE_BACKENDS, SCRIPT)


class Flag(NamedTuple):
    """How the command line takes a value: its type, its name in help, and how to convert it."""

    value_type: Any
    metavar: str | None
    parse: Callable[[Any], Any] = lambda value: value


FRACTION = Flag(float, "FRACTION")
NUMBER = Flag(float, "X")
COUNT = Flag(int, "N")
NAME = Flag(str, "NAME")
NAMES = Flag(list[str], "NAME")
COLUMN = Flag(str, "COLUMN")
COLUMNS = Flag(list[str], "COLUMN")
ITEMS = Flag(list[str], "ITEM")
TEXT = Flag(str, "TEXT")
SWITCH = Flag(bool, None)


@dataclass(frozen=True)
class Option:
    """The declaration of one option. `owner` is the options class that has the field."""

    name: str
    owner: type
    default: Any
    flag: Flag | None
    help: str
    backends: Collection[str]


def declare_option(
    default: Any, flag: Flag | None, help_text: str, backends: Collection[str] = LOCAL_BACKENDS
) -> Any:
    """Return a dataclass field that is an option.

    Args:
        default: The value if the option is not given.
        flag: How the command line takes it. With `None` it is kept out of the command line, of
            policy files and of the dataclass's `repr`, as the secret `key` must be.
        help_text: One or two sentences, for `--help`, docstrings and the reference.
        backends: The backends that honor it. The others refuse any value but the default.
    """
    declaration = {"flag": flag, "help": help_text, "backends": backends}
    return field(default=default, repr=flag is not None, metadata={"option": declaration})


def get_options(options_class: type) -> dict[str, Option]:
    """Return the options of a class and of the classes nested in it, by name."""
    options = {}
    for member in fields(options_class):
        if "option" in member.metadata:
            declaration = member.metadata["option"]
            options[member.name] = Option(member.name, options_class, member.default, **declaration)
        elif isinstance(member.type, type) and is_dataclass(member.type):
            options |= get_options(member.type)
    return options


def parse_options[Options](
    options_class: type[Options], values: Mapping[str, Any], backend: str = DUCKDB
) -> Options:
    """Build an options class from the values that a user gave.

    Raises:
        OptionError: Names are unknown, values are invalid, options conflict, or `backend` does not
            support them. The message lists all the conflicts at once.
    """
    reject_unknown_options(options_class, values)
    error_messages = list(_find_unsupported_options(get_options(options_class), values, backend))
    result = _build_options(options_class, values, error_messages)
    raise_option_errors(error_messages)
    assert result is not None
    return result


def parse_option_groups(
    options_classes: Sequence[type], values: Mapping[str, Any], backend: str = DUCKDB
) -> list[Any]:
    """Return an instance of each of `options_classes`, built as by `parse_options`."""
    return list(vars(parse_options(_combine_classes(*options_classes), values, backend)).values())


def reject_unknown_options(options_class: type, values: Mapping[str, Any]) -> None:
    """Raise `OptionError` if `values` has a name that `options_class` does not declare."""
    options = get_options(options_class)
    if unknown_names := sorted(values.keys() - options.keys()):
        raise OptionError(
            f"There is no option {', '.join(unknown_names)}. The options are: {', '.join(options)}."
        )


def reject_conflicts(options: object, conflicts: Iterable[str]) -> None:
    """Raise one `OptionError` for all the conflicts among the values of `options`."""
    try:
        raise_option_errors(conflicts)
    except OptionError as error:
        error.conflicting_options = options
        raise


def raise_option_errors(messages: Iterable[str]) -> None:
    """Raise one `OptionError` with all of `messages`, if there are any."""
    if distinct_messages := list(dict.fromkeys(messages)):
        raise OptionError(" ".join(distinct_messages))


def document_options[Function: Callable[..., Any]](
    *options_classes: type, exclude: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Replace the line `**options` under `Args:` in a docstring with the declared help texts."""

    def decorate(function: Function) -> Function:
        entries = (
            fill(f"{name}: {option.help}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for options_class in options_classes
            for name, option in get_options(options_class).items()
            if name not in exclude
        )
        docstring = cleandoc(function.__doc__ or "")
        function.__doc__ = docstring.replace("    **options", "\n".join(entries))
        return function

    return decorate


@cache
def _combine_classes(*options_classes: type) -> type:
    members = [(f"group_{index}", each) for index, each in enumerate(options_classes)]
    return make_dataclass("OptionGroups", members)


def _build_options[Options](
    options_class: type[Options], values: Mapping[str, Any], error_messages: list[str]
) -> Options | None:
    """Build `options_class` from `values`, and append each error to `error_messages`.

    Return None if a value is invalid by itself. If valid values only conflict, still return the
    instance, so that the enclosing options class can report its own conflicts too.
    """
    arguments, is_valid = {}, True
    for member in fields(options_class):  # type: ignore[arg-type]
        if isinstance(member.type, type) and is_dataclass(member.type):
            arguments[member.name] = _build_options(member.type, values, error_messages)
            is_valid &= arguments[member.name] is not None
        elif "option" in member.metadata and member.name in values:
            arguments[member.name] = values[member.name]
    try:
        return options_class(**arguments) if is_valid else None
    except OptionError as error:
        error_messages.append(str(error))
        return cast("Options | None", error.conflicting_options)


def _find_unsupported_options(
    options: Mapping[str, Option], values: Mapping[str, Any], backend: str
) -> Iterator[str]:
    for name, value in values.items():
        option = options[name]
        is_default = type(value) is type(option.default) and value == option.default
        if backend not in option.backends and not is_default:
            yield f"{name} is not supported on {backend}, only on {', '.join(option.backends)}."
