"""The `.gitmodules` format."""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from bot.git.entries import Entry
from bot.git.scratch import Scratch

GITMODULES = b".gitmodules"

# The comments right above a header belong to its section.
_HEADER = re.compile(rb'^(?:[#;].*\n)*\[submodule "(.*)"\]', re.MULTILINE)
_COMMENTS = re.compile(rb"^(?:[#;].*\n+)+(?=\[|\Z)", re.MULTILINE)
_FENCE = b"[mirror-fence]\n"


class Module(Struct, frozen=True):
    """One submodule's entry."""

    name: bytes
    path: bytes
    url: bytes | None = None
    branch: bytes | None = None


Modules = Mapping[bytes, Module]  # By path.


def read_modules(scratch: Scratch, entry: Entry) -> Modules | None:
    """None if git cannot parse the file."""
    config = scratch.read_config(entry) if entry.is_regular else None
    if config is None:
        return None
    return {
        path: Module(match[2], path, config.get(match[1] + b"url"), config.get(match[1] + b"branch"))
        for key, path in config.items()
        if (match := re.fullmatch(rb"(submodule\.(.+)\.)path", key))
    }


def section(module: Module) -> bytes:
    lines = [b"\t%s = %s\n" % (key, _value(value)) for key, value in _settings(module).items() if value is not None]
    return b'[submodule "%s"]\n%s' % (_escaped(module.name), b"".join(lines))


def edited_modules(scratch: Scratch, text: bytes, changes: list[tuple[Module | None, Module | None]]) -> bytes:
    """`text` with each old module replaced by the new. Other keys, sections and comments stay."""
    commands: list[tuple[bytes, ...]] = []
    for old, new in changes:
        if old and not new:
            commands.append((b"--remove-section", b"submodule." + old.name))
        elif old and new:
            for key, value in _settings(new).items() - _settings(old).items():
                name = b"submodule.%s.%s" % (old.name, key)
                commands.append((b"--unset-all", name) if value is None else (b"--replace-all", name, value))
    # Git removes a section up to the next header, so the comments above that get a header of their own meanwhile.
    fenced = _COMMENTS.sub(lambda comments: _FENCE + comments[0], text)
    text = scratch.edit_config(fenced, sorted(commands)).replace(_FENCE, b"")
    for old, new in changes:
        if new and not old:
            text = _inserted(text, _unique(new, text))
    return text


def _settings(module: Module) -> dict[bytes, bytes | None]:
    return {b"path": module.path, b"url": module.url, b"branch": module.branch}


def _unique(module: Module, text: bytes) -> Module:
    name, number = module.name, 1
    while b'"%s"]' % _escaped(name) in text:
        number += 1
        name = b"%s-%d" % (module.name, number)
    return replace(module, name=name)


def _inserted(text: bytes, module: Module) -> bytes:
    """In order of name, so that a merge gives the same file whole or unfolded."""
    if text and not text.endswith(b"\n"):
        text += b"\n"
    at = next((header.start() for header in _HEADER.finditer(text) if header[1] > _escaped(module.name)), len(text))
    return text[:at] + section(module) + text[at:]


def _escaped(text: bytes) -> bytes:
    return text.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def _value(text: bytes) -> bytes:
    return b'"%s"' % _escaped(text) if re.search(rb"^ | $|[#;]", text) else _escaped(text)
