"""Command flags, derived from option declarations."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from ppdm_duck.options import DUCKDB, Option, get_options

type Command = Callable[..., None]


def add_option_flags(
    *options_classes: type, exclude: Collection[str] = (), backend: str = DUCKDB
) -> Callable[[Command], Command]:
    """Give a command a flag for each declared option that `backend` supports.

    The command receives the flags that were given in `**options`, converted to the values that the
    Python functions take. Its own parameters override options of the same name.
    """

    def decorate(command: Command) -> Command:
        parameters = {
            name: parameter
            for name, parameter in signature(command).parameters.items()
            if parameter.kind is not Parameter.VAR_KEYWORD
        }
        options = {
            name: (option, option.flag)
            for options_class in options_classes
            for name, option in get_options(options_class).items()
            if option.flag and backend in option.backends and name not in {*exclude, *parameters}
        }

        @wraps(command)
        def run_command(**arguments: Any) -> None:
            for name, (_, flag) in options.items():
                value = arguments.pop(name)
                if value is not None and value is not False:
                    arguments[name] = flag.parse(value)
            command(**arguments)

        flags = [_create_parameter(option) for option, _ in options.values()]
        all_parameters = [*parameters.values(), *flags]
        run_command.__signature__ = Signature(all_parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in all_parameters
        }
        return run_command

    return decorate


def _create_parameter(option: Option) -> Parameter:
    assert option.flag is not None
    value_type, metavar, _ = option.flag
    help_text = option.help.replace("`", "")
    if value_type in (list[str], list[float]):
        help_text += " Repeatable."
    if option.default not in (None, (), False):
        default = option.default
        help_text += f" [default: {', '.join(default) if isinstance(default, tuple) else default}]"
    name = f"--{option.name.replace('_', '-')}"
    flag = typer.Option(name, help=help_text, metavar=metavar, show_default=False)
    if value_type is bool:
        annotation, unset_value = Annotated[bool, flag], False
    else:
        annotation, unset_value = Annotated[value_type | None, flag], None
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=unset_value, annotation=annotation
    )
