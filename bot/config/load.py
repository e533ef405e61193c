"""Finding and reading `mirror.toml`, with errors in the file's own terms."""

import os
import re
import tomllib
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from bot.config.model import FILE_NAME, Config, Document, did_you_mean
from bot.errors import UsageError

MAX_CONFIG_BYTES = 2**20
RESOLVE_FOLDER = ".mirror-resolve"  # Beside the config, with a folder for each mirror that has a conflict laid out.
CONFIG_NAME_FILE = ".git/mirror-config"  # In such a folder.


def load(file: Path | str | None = None) -> Config:
    """Reads `file`, or the nearest `mirror.toml` from the working directory upward."""
    found = Path(os.path.abspath(file)) if file else nearest_config()
    if not found:
        raise UsageError(f"No {FILE_NAME} here or above. Create one with `mirror init UPSTREAM --map FROM=TO`.")
    return parse_config(read_text(found), found)


def read_text(file: Path) -> str:
    """A file that users write."""
    try:
        if file.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{file} is larger than the limit of {MAX_CONFIG_BYTES // 2**20} MiB.")
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error


def parse_config(text: str, file: Path) -> Config:
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with `/`, and patterns in 'single quotes'." if re.search(r"\\|hex", str(error)) else ""
        if odd := re.search(r"[\u00a0\u200b\u201c\u201d\u2018\u2019]", text):
            hint += f" It has a {unicodedata.name(odd[0]).lower()} on line {text.count(chr(10), 0, odd.start()) + 1}."
        raise UsageError(f"{file} is not valid TOML: {error}.{hint}") from error
    try:
        document = msgspec.convert(data, Document)
    except msgspec.ValidationError as error:
        raise UsageError(f"{file}: {_explain(str(error))}") from error
    return Config(file, document.destination, document.mirror)


def nearest_config() -> Path | None:
    """Inside the folder of `mirror resolve`, which may hold a copy of the file, it is the one that made that folder."""
    start = Path.cwd()
    if folder := resolve_folder_around(start):
        with suppress(OSError):
            return folder.parent.parent / os.fsdecode((folder / CONFIG_NAME_FILE).read_bytes())
        start = folder.parent
    return next((folder / FILE_NAME for folder in (start, *start.parents) if (folder / FILE_NAME).is_file()), None)


def resolve_folder_around(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if folder.parent.name == RESOLVE_FOLDER), None)


def _explain(problem: str) -> str:
    """Puts msgspec's complaint into the file's own terms."""
    what, _, where = problem.partition(" - at `$")
    where = where.strip(".`")
    expected: Any = Document
    for key in re.findall(r"[a-z_]+", where):
        expected = _table_or_choice(get_type_hints(expected)[key])
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", what, re.DOTALL):
        what = f"unknown key `{unknown[1]}`{did_you_mean(unknown[1], expected.__struct_fields__)}"
    elif value := re.fullmatch(r"Invalid enum value '(.*)'", what, re.DOTALL):
        what = f"unknown value `{value[1]}`{did_you_mean(value[1], get_args(_table_or_choice(expected)))}"
    elif where.endswith("paths[...]"):
        what = 'each entry must read "upstream/path" = "monorepo/path", both in quotes'
    elif what == "Expected `array`, got `object`":
        what = f"write this table with double brackets: [[{re.sub(r'[^a-z_.]', '', where)}]]"
    elif what == "Expected `str` of length >= 1":
        what = "it is empty"
    what = what.replace("Object missing required field", "missing key").replace("`object`", "`table`")
    where = re.sub(r"\[(\d+)\]", lambda index: f" #{int(index[1]) + 1}", where).replace("[...]", "")
    return (f"{where.replace('.', ' > ')}: " if where else "") + what.replace(" | null", "")


def _table_or_choice(annotation: Any) -> Any:
    """The element type of a list, or the type inside an optional."""
    inner = get_args(annotation)
    return annotation if not inner or isinstance(inner[0], str) else inner[0]
