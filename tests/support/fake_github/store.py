"""A bare git repository, with commits and merges that need no checkout."""

import os
import subprocess

from tests.support.fake_github.protocol import ApiError

_SEALED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_COMMITTER_NAME": "GitHub",
    "GIT_COMMITTER_EMAIL": "noreply@example.com",
}


def git_env(**extra):
    return {"PATH": os.environ["PATH"]} | _SEALED | extra


class Store:
    def __init__(self, path, branch, clock):
        self.path = path
        self._clock = clock
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--template=", f"--initial-branch={branch}")
        with (path / "config").open("a") as config:
            config.write(
                "[uploadpack]\nallowFilter\nallowAnySHA1InWant\n[receive]\nhideRefs = refs/pull\nautogc = no\n"
            )

    def git(self, *args, stdin=b"", **env):
        done = self._run(*args, stdin=stdin, **env)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def refs(self):
        return dict(line.split() for line in self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())

    def is_ancestor(self, old, new):
        return self._run("merge-base", "--is-ancestor", old, new).returncode == 0

    def are_related(self, one, other):
        return self._run("merge-base", one, other).returncode == 0

    def commits(self, base, head, *options):
        """Oldest first."""
        return self.git("rev-list", "--reverse", "--topo-order", *options, f"{base}..{head}").split()

    def write(self, parent, changes):
        """Write a line of commits, each (ref, files, message, author), and return their ids. None deletes a file."""
        stream = []
        for mark, (ref, files, message, author) in enumerate(changes, 1):
            person = f"{author} <{author}@example.com> {self._clock()} +0000"
            stream += [f"commit {ref}\nmark :{mark}\nauthor {person}\ncommitter {person}\n".encode(), _data(message)]
            if parent:
                stream.append(f"from {parent}\n".encode())
            for path, content in files.items():
                stream.append(f"D {path}\n".encode() if content is None else f"M 644 inline {path}\n".encode())
                stream.append(b"" if content is None else _data(content))
            stream.append(f"\nget-mark :{mark}\n".encode())
            parent = f":{mark}"
        return self.git("fast-import", "--quiet", "--force", stdin=b"".join(stream)).split()

    def merge(self, parents, base, head, message, author):
        """A commit with the merged tree of `base` and `head`."""
        identity = (author, f"{author}@example.com", f"{self._clock()} +0000")
        return self._commit_tree(self._merged_tree(base, head), parents, message, identity)

    def rebase(self, base, head):
        for commit in self.commits(base, head, "--no-merges"):
            *identity, message = self.git("log", "-1", "--date=raw", "--format=%an%n%ae%n%ad%n%B", commit).split(
                "\n", 3
            )
            # merge-tree takes no merge base before git 2.40, so graft the tip's tree onto the wanted one.
            graft = self._commit_tree(f"{base}^{{tree}}", [f"{commit}^"], "graft", identity)
            base = self._commit_tree(self._merged_tree(graft, commit), [base], message, identity)
        return base

    def _merged_tree(self, base, head):
        done = self._run("merge-tree", "--write-tree", base, head)
        if done.returncode:
            raise ApiError(405, "Pull Request is not mergeable")
        return done.stdout.decode().strip()

    def _commit_tree(self, tree, parents, message, identity):
        author = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"), identity, strict=True))
        options = [word for parent in parents for word in ("-p", parent)]
        text = (message.rstrip("\n") + "\n").encode(errors="surrogateescape")
        return self.git(
            "commit-tree", *options, tree, stdin=text, GIT_COMMITTER_DATE=f"{self._clock()} +0000", **author
        )

    def _run(self, *args, stdin=b"", **env):
        command = ["git", f"--git-dir={self.path}", *args]
        return subprocess.run(command, input=stdin, capture_output=True, env=git_env(**env), check=False)


def _data(content):
    raw = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(raw), raw)
