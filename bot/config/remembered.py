"""The rules that `watch` has run with, for when `mirror.toml` is edited and git does not have the earlier file.

Rules may name secrets. So they are kept in the user's own state folder, and not in the cache, which CI may share.
"""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from bot.config.model import Mirror, Rename, Replace


class _Rules(msgspec.Struct, frozen=True):
    """The settings that a fingerprint covers."""

    exclude: tuple[str, ...]
    rename: tuple[Rename, ...]
    replace: tuple[Replace, ...]


_unsaved: dict[Path, _Rules] = {}  # Where the folder cannot be written to, they last as long as this process.


def remember(mirror: Mirror, fingerprint: str) -> None:
    file, rules = _file(mirror, fingerprint), _Rules(mirror.exclude, mirror.rename, mirror.replace)
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as unfinished:
            unfinished.write(msgspec.json.encode(rules))
        os.replace(unfinished.name, file)
    except OSError:
        _unsaved[file] = rules


def recall(mirror: Mirror, fingerprint: str) -> Mirror | None:
    """`mirror` with the rules that were remembered under this fingerprint."""
    file = _file(mirror, fingerprint)
    with suppress(OSError, msgspec.DecodeError):
        return replace(mirror, **asdict(_unsaved.get(file) or msgspec.json.decode(file.read_bytes(), type=_Rules)))
    return None


def _file(mirror: Mirror, fingerprint: str) -> Path:
    import platformdirs

    return Path(platformdirs.user_state_dir("mirror"), "rules", f"{mirror.name}-{fingerprint}.json")
