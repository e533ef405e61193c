"""Restores a frozen story, and asks `mirror` about it. The script that froze the answers asked in the same way."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.fake_github import FakeGitHub
from tests.support.fake_github.serving import intercepted
from tests.support.fake_github.threads import FakePull, Review
from tests.support.hosted import Hosted
from tests.support.repos import Repo, World

FORMAT_1 = Path(__file__).parents[2] / "fixtures/format-1"
PULL_STATE = ("state", "head", "base", "commits", "merge_commit", "merged_at", "landed", "requested_reviewers")


class Local(World):
    """Two empty repositories on local paths."""

    def __init__(self, root):
        self.root, self.checkout, self.hub = root, False, None
        self.up, self.mono = Repo(root / "upstream", bare=True), Repo(root / "monorepo", bare=True)
        self.folder, self.file = root, root / "mirror.toml"

    def address(self, repo):
        return f"./{repo.path.name}"


class OnGitHub(Hosted):
    """Two empty repositories of the fake GitHub."""

    def __init__(self, root, hub):
        self.root, self.checkout, self.hub = root, False, hub
        self.upstream, self.monorepo = hub.create_repo("example/lib", {}), hub.create_repo("example/mono", {})
        self.up, self.mono = (Repo(each.path, bare=True, create=False) for each in (self.upstream, self.monorepo))
        self.folder, self.file = root, root / "mirror.toml"


@contextmanager
def empty_world(root, on_github):
    """The fake answers in this process and has no port, so its address can stand in commits and pull requests."""
    root.mkdir()
    if not on_github:
        yield Local(root)
        return
    world = OnGitHub(root, FakeGitHub(root / "github", "https://github.example.com"))
    short_cuts = {"GIT_CONFIG_COUNT": "2"}
    for index, repo in enumerate((world.upstream, world.monorepo)):
        short_cuts[f"GIT_CONFIG_KEY_{index}"] = f"url.{repo.path.as_uri()}.insteadOf"
        short_cuts[f"GIT_CONFIG_VALUE_{index}"] = repo.html_url
    with intercepted(world.hub), patch.dict(os.environ, world.hub.env | short_cuts):
        yield world


def read_json(file):
    return json.loads(file.read_bytes())


def refs(repo):
    return dict(line.split() for line in repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())


@contextmanager
def restored(folder, root):
    story = read_json(folder / "story.json")
    with empty_world(root, story["on_github"]) as world:
        shutil.copy(folder / "mirror.toml", world.file)
        for side, repo in (("upstream", world.up), ("monorepo", world.mono)):
            repo.git("fast-import", "--quiet", stdin=(folder / f"{side}.fast-export").read_bytes())
            assert refs(repo) == story[side]["refs"]
            for number, saved in enumerate(story[side].get("pulls", []), 1):
                body = (folder / f"{side}-pull-{number}.md").read_bytes().decode()
                _restore_pull(getattr(world, side), saved, body)
        yield world


def _restore_pull(repo, saved, body):
    pull = FakePull(repo, repo, saved["branch"], "main", saved["title"], body, saved["author"], saved["draft"])
    for key in PULL_STATE:
        setattr(pull, key, saved[key])
    pull.reviews = [Review(*review) for review in saved["reviews"]]
    for commit in pull.landed:
        repo.origins.setdefault(commit, []).append(pull)


def answers(world, questions):
    """What the commands that only read say."""
    said = {}
    for question in questions:
        outcome = world.mirror(*question.split(), code=None)
        text = outcome.out.replace(str(world.root), "ROOT")
        output = [json.loads(line) for line in text.splitlines()] if "jsonl" in question else json.loads(text)
        said[question] = {"exit_code": outcome.code, "output": output}
    return said


def go_on(world, commands):
    """What each command makes. A new commit's id depends on the time, so it goes by a number: `new-1`."""
    names, steps = {}, []
    seen = refs(world.mono)
    for command in commands:
        code = world.mirror(*command, code=None).code
        if world.hub:
            world.hub.refresh()
        old, seen = seen, refs(world.mono)
        log = world.mono.log("%H %T %P%n%B", "--topo-order", "--branches", "--not", *old.values())
        commits = []
        for entry in log:
            header, *message = entry.splitlines()
            commit, tree, *parents = header.split()
            names[commit] = f"new-{len(names) + 1}"
            markers = [line for line in message if re.match(r"Mirror-\w+: |[\w-]+: [0-9a-f]{40}$", line)]
            commits.append({"commit": commit, "parents": parents, "tree": tree, "markers": markers})
        branches = {ref: commit for ref, commit in seen.items() if ref.startswith("refs/heads/")}
        steps.append({"command": command, "exit_code": code, "commits": commits, "branches": branches})
        if world.hub:
            steps[-1]["pulls"] = [_shown(pull) for pull in world.monorepo.pulls]
    return json.loads(re.sub(r"[0-9a-f]{40}", lambda found: names.get(found[0], found[0]), json.dumps(steps)))


def _shown(pull):
    return {
        "title": pull.title,
        "branch": pull.head_branch,
        "head": pull.head,
        "state": pull.state,
        "draft": pull.draft,
        "requested_reviewers": list(pull.requested_reviewers),
        "flags": re.findall(r"<!-- mirror:.*?-->", pull.body),
    }
