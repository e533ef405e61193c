"""Editing `mirror.toml` so that its comments, order and line ends stay."""

import codecs
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from bot.config.model import clean_path


def edited_config(original: bytes, edit: Callable[[Any], None]) -> bytes:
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
    for upstream_path, path in paths.items():
        table["paths"].add(_quoted_key(upstream_path), path)
    if "mirror" in document:
        table.trivia.indent = "\n"
    document.setdefault("mirror", tomlkit.aot()).append(table)


def set_paths(document: Any, name: str, paths: Mapping[str, str]) -> None:
    table = next(mirror for mirror in document["mirror"] if mirror["name"] == name)["paths"]
    spellings = {clean_path(upstream_path): upstream_path for upstream_path in table}
    for upstream_path, path in paths.items():
        if upstream_path not in spellings:
            table[_quoted_key(upstream_path)] = path
        elif clean_path(table[spellings[upstream_path]]) != path:
            table[spellings[upstream_path]] = path


def rename_upstream_path(document: Any, name: str, old: str, new: str) -> None:
    """Renames the left side of `paths` entries. A pattern that starts with `old` gets a twin for the new name."""
    mirror = next(mirror for mirror in document["mirror"] if mirror["name"] == name)
    for spelling in list(mirror["paths"]):
        if f"{(path := clean_path(spelling))}/".startswith(f"{old}/"):
            mirror["paths"][_quoted_key(clean_path(f"{new or '.'}{path[len(old) :]}"))] = mirror["paths"].pop(spelling)
    start = re.compile(rf"(!?)(?:\.?/)?{re.escape(old)}(/.+)")
    for patterns in (mirror.get("exclude"), mirror.get("tests"), *(x.get("files") for x in mirror.get("replace", ()))):
        for found in filter(None, [start.fullmatch(pattern) for pattern in patterns or ()]):
            patterns.append(found[1] + new + found[2])


def save_config(file: Path, content: bytes) -> None:
    """All or nothing."""
    target = file.resolve()
    unfinished = target.with_name(f".{target.name}.new")
    unfinished.write_bytes(content)
    unfinished.replace(target)


def _quoted_key(path: str) -> tomlkit.items.Key:
    return tomlkit.items.SingleKey(path, tomlkit.items.KeyType.Basic)
