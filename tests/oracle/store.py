"""Git repositories that are written as loose objects and read through one long-lived git process, for speed."""

import hashlib
import subprocess
import zlib
from collections import defaultdict
from pathlib import Path

Files = dict[str, str]  # The text of each path.

_CONFIG = "[core]\nrepositoryformatversion = 0\nbare = {}\n[uploadpack]\nallowFilter = true\n[gc]\nauto = 0\n"


class Store:
    """A repository with the branch `main`."""

    def __init__(self, path: Path, *, bare: bool = True) -> None:
        self.path, self.bare = path, bare
        self.git_dir = path if bare else path / ".git"
        (self.git_dir / "refs/heads").mkdir(parents=True)
        (self.git_dir / "objects").mkdir()
        (self.git_dir / "HEAD").write_text("ref: refs/heads/main\n")
        (self.git_dir / "config").write_text(_CONFIG.format(str(bare).lower()))
        self._objects: dict[str, bytes] = {}
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()

    def git(self, *arguments: str, codes: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(["git", "-C", str(self.path), *arguments], capture_output=True, text=True)
        assert done.returncode in codes, (arguments, done.stderr)
        return done.stdout

    @property
    def tip(self) -> str:
        return (self.git_dir / "refs/heads/main").read_text().strip()

    def set_tip(self, commit: str) -> None:
        if self.bare:
            (self.git_dir / "refs/heads/main").write_text(f"{commit}\n")
        else:
            self.git("reset", "-q", "--hard", commit)

    def prune(self) -> None:
        self.git("prune")
        self._objects.clear()

    def commit(self, files: Files, parents: list[str], message: str = "", date: int = 1, author: str = "Cat") -> str:
        person = f"{author} <{author.lower()}@example.com> {date} +0000"
        head = [f"tree {self._tree(files)}", *(f"parent {x}" for x in parents), f"author {person}"]
        return self._write("commit", "\n".join([*head, f"committer {person}", "", message, ""]).encode())

    def files(self, commit: str | None = None) -> Files:
        return self.tree_files(self._read(commit or self.tip)[5:45].decode())

    def tree_files(self, tree: str, prefix: str = "") -> Files:
        rest, files = self._read(tree), {}
        while rest:
            entry, _, rest = rest.partition(b"\0")
            (mode, name), oid, rest = entry.decode().split(" ", 1), rest[:20].hex(), rest[20:]
            if mode == "40000":
                files |= self.tree_files(oid, f"{prefix}{name}/")
            else:
                files[prefix + name] = self._read(oid).decode()
        return files

    def messages_since(self, base: str) -> list[str]:
        """Oldest first, along first parents."""
        commit, messages = self.tip, []
        while commit != base:
            head, _, message = self._read(commit).decode().partition("\n\n")
            commit = head.split("\n")[1].removeprefix("parent ")
            messages.insert(0, message)
        return messages

    def _tree(self, files: Files) -> str:
        folders: dict[str, Files] = defaultdict(dict)
        entries = {}
        for path, text in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders[name][rest] = text
            else:
                entries[name] = f"100644 {name}\0".encode() + bytes.fromhex(self._write("blob", text.encode()))
        for name, inside in folders.items():
            entries[f"{name}/"] = f"40000 {name}\0".encode() + bytes.fromhex(self._tree(inside))
        return self._write("tree", b"".join(entries[name] for name in sorted(entries)))

    def _write(self, kind: str, data: bytes) -> str:
        whole = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.sha1(whole).hexdigest()
        if oid not in self._objects:
            self._objects[oid] = data
            file = self.git_dir.joinpath("objects", oid[:2], oid[2:])
            file.parent.mkdir(exist_ok=True)
            if not file.exists():
                file.write_bytes(zlib.compress(whole, 1))
        return oid

    def _read(self, oid: str) -> bytes:
        if oid not in self._objects:
            command = ["git", "-C", str(self.path), "cat-file", "--batch=%(objectsize)"]
            self._reader = self._reader or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._reader.stdin.write(f"{oid}\n".encode())
            self._reader.stdin.flush()
            self._objects[oid] = self._reader.stdout.read(int(self._reader.stdout.readline()) + 1)[:-1]
        return self._objects[oid]
