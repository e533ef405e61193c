"""The only code that runs git. It knows no forge and no configuration."""

from bot.git.attributes import GITATTRIBUTES
from bot.git.bulk import RENAME_LIMIT, RenamedTo, author_times, git_renames, read_texts
from bot.git.cache import CacheEntry, Sources, digest
from bot.git.entries import (
    EXECUTABLE, FILE, SUBMODULE, SYMLINK, Action, Change, Changes, Entry, Files, deleted_and_added, deletions_first,
    net_changes,
)  # fmt: skip
from bot.git.fast_import import FastImport
from bot.git.fsck import fsck_refusal
from bot.git.gitmodules import GITMODULES, Modules, read_modules
from bot.git.graph import Graph, Link, mainline, oldest_first
from bot.git.history import Commit, History
from bot.git.lfs_pointer import Pointer, parse_pointer, pointers_among
from bot.git.lfs_transfer import Transfer, upload_unpushed
from bot.git.limits import MAX_MESSAGE_BYTES
from bot.git.lines import line_changes
from bot.git.local import LocalRepository, checkout_holding, current_branch, head_of
from bot.git.merge import ConflictKind, Merger, Versions
from bot.git.network import in_parallel
from bot.git.objects import EMPTY_BLOB, TOO_LARGE, Objects, TooLargeError, is_binary
from bot.git.paths import (
    ancestors, below, decode, encode, is_under, is_under_any, join, longest_match, shown, translate,
)  # fmt: skip
from bot.git.process import GitError, terminate_all, without_credentials
from bot.git.remote import RemoteRepository
from bot.git.repository import FULL_ID, AbsentRepository, Repository
from bot.git.scratch import Scratch, open_scratch
from bot.git.signing import sign
from bot.git.tree import Readable, Tree
