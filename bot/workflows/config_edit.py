"""Editing `mirror.toml` so that its comments, order and line ends stay."""

import codecs
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from bot.config import clean_path


def edited(original: bytes, edit: Callable[[Any], None]) -> bytes:
    document = tomlkit.parse(original.decode("utf-8-sig"))
    edit(document)
    text = tomlkit.dumps(document)
    if b"\r\n" in original:
        text = re.sub(r"\r?\n", "\r\n", text)
    return text.encode("utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8")


def add_mirror(
    document: Any, keys: Mapping[str, object], paths: Mapping[str, str], destination: Mapping[str, str]
) -> None:
    if destination:
        document.setdefault("destination", tomlkit.table()).update(destination)
    table = tomlkit.table()
    table.update(keys)
    table["paths"] = tomlkit.table()
    for source, place in paths.items():
        table["paths"].add(_quoted_key(source), place)
    if "mirror" in document:
        table.trivia.indent = "\n"
    document.setdefault("mirror", tomlkit.aot()).append(table)


def set_paths(document: Any, name: str, paths: Mapping[str, str]) -> None:
    table = next(mirror for mirror in document["mirror"] if mirror["name"] == name)["paths"]
    spellings = {clean_path(source): source for source in table}
    for source, place in paths.items():
        if source not in spellings:
            table[_quoted_key(source)] = place
        elif clean_path(table[spellings[source]]) != place:
            table[spellings[source]] = place


def save(file: Path, content: bytes) -> None:
    """All or nothing."""
    target = file.resolve()
    unfinished = target.with_name(f".{target.name}.new")
    unfinished.write_bytes(content)
    unfinished.replace(target)


def _quoted_key(path: str) -> tomlkit.items.Key:
    return tomlkit.items.SingleKey(path, tomlkit.items.KeyType.Basic)
