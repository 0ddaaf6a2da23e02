"""Every example in the README and the docs runs, and every link in them resolves.

The blocks of a page run in order, in one empty directory. SQL runs on the `con` that the page made.
A `text` block after an example is output that the example must print.
"""

import doctest
import inspect
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import pytest

from docs.build_reference import REFERENCE_PATH, build_reference, list_public_objects
from ppdm_duck import demo_store
from ppdm_duck.surfaces.cli import app
from tests.helpers.engines import Postgres
from tests.helpers.postgres import find_postgres_program as postgres_program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command ends at a line break that is neither escaped nor quoted.
COMMAND = re.compile(r"""(?:\\\n|"[^"]*"|'[^']*'|#.*|[^\n])+""")
SETUP_COMMANDS = ("pip install ", "make ")
WAREHOUSES_PAGE = ROOT / "docs" / "guides" / "warehouses.md"
PUBLIC_OBJECTS = dict(list_public_objects())


def list_code_blocks(page: Path) -> Iterator[tuple[str, str]]:
    """Yield each language and code, padded so that tracebacks have the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        yield block[1], "\n" * text.count("\n", 0, block.start(2)) + block[2]


def run_shell(code: str) -> None:
    for command in COMMAND.findall(code):
        if command.startswith(SETUP_COMMANDS):
            continue
        words = shlex.split(command.replace("\\\n", " "), comments=True)
        program, *arguments = (os.environ[word[1:]] if word[:1] == "$" else word for word in words)
        if program == "psql":
            subprocess.run([postgres_program(program), *arguments], check=True)
            continue
        assert program == "ppdm", f"Cannot run: {command}"
        with ExitStack() as redirection, pytest.raises(SystemExit) as exit_request:  # noqa: PT012
            if ">" in arguments:
                *arguments, _, target = arguments
                file = redirection.enter_context(Path(target).open("w", encoding="utf-8"))
                redirection.enter_context(redirect_stdout(file))
            app(arguments, prog_name="ppdm")
        expected_status = re.search(r"# exits with (\d+)", command)
        assert exit_request.value.code == (int(expected_status[1]) if expected_status else 0), (
            command
        )


def start_warehouses(request, monkeypatch) -> None:
    request.getfixturevalue("spark")
    url = request.getfixturevalue("database")
    Postgres(url).create_table("order_lines", demo_store().select("order_id", "sku", "qty"))
    monkeypatch.setenv("DATABASE_URL", url)


def run_sql(code: str, connection) -> None:
    for statement in connection.extract_statements(code):
        assert connection.execute(statement).fetchall(), f"No rows from: {statement.query}"


def list_anchors(page: Path) -> set[str]:
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.server] * (page == WAREHOUSES_PAGE))
        for page in PAGES
    ],
)
def test_examples_run(page, tmp_path, monkeypatch, capsys, request):
    if page == WAREHOUSES_PAGE:
        start_warehouses(request, monkeypatch)
    monkeypatch.chdir(tmp_path)
    variables, printed = {}, None
    for language, code in list_code_blocks(page):
        match language:
            case "python":
                exec(compile(code, page, "exec"), variables)
            case "sql":
                run_sql(code, variables["con"])
            case "sh":
                run_shell(code)
            case "text":
                assert printed is None or " ".join(code.split()) in " ".join(printed.split())
                continue
            case _:
                pytest.fail(f"Cannot run a block of {language!r}.")
        printed = capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_reference_is_up_to_date():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == build_reference(), "Run: make docs"


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    member = PUBLIC_OBJECTS[name]
    example = doctest.DocTestParser().get_doctest(member.__doc__, {}, name, None, None)
    is_top_level_function = inspect.isfunction(member) and "." not in member.__qualname__
    assert example.examples or not is_top_level_function, "A public function needs an example."
    assert doctest.DocTestRunner().run(example).failed == 0
