"""The two kinds of pattern in `mirror.toml`: gitignore globs and replacements."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from bot.config import Rename
from bot.errors import UsageError
from bot.git import decode, encode


def glob_matcher(patterns: Sequence[str]) -> Callable[[bytes], bool]:
    if not patterns or tuple(patterns) == ("*",):
        return lambda path: bool(patterns)
    import pathspec

    for pattern in patterns:
        if re.search(r"\\([\w.]|$)", pattern):
            raise UsageError(f"In the pattern `{pattern}` a backslash is an escape. Write folders with `/`.")
    try:
        spec = pathspec.GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in patterns)
    except (ValueError, re.error) as error:
        raise UsageError(f"One of the patterns {', '.join(patterns)} is not valid: {error}") from error
    # pathspec's `.` does not match a newline.
    return cache(lambda path: spec.match_file(decode(path).replace("\n", "\r")))


def replacer(rule: Rename) -> Callable[[bytes], bytes]:
    if rule.regex:
        pattern = re.compile(rule.old, re.MULTILINE)
        return lambda data: encode(pattern.sub(rule.new, decode(data)))
    old, new = encode(rule.old), encode(rule.new)
    return lambda data: data.replace(old, new)
