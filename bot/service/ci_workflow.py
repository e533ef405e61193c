"""The workflow file that runs the Action on a config, and what is left for a person to set up."""

import json
import os
import re
import zlib
from pathlib import Path

from msgspec import Struct

from bot.config import FILE_NAME, REPO_NAME, Config
from bot.errors import UsageError
from bot.forge import parse_address
from bot.git import LocalRepository, checkout_holding

_USES = re.compile(rf"{REPO_NAME}(/[\w.-]+)*@[\w./-]+", re.ASCII)
# What means the same in YAML, in an expression and as a sparse checkout's pattern.
_PLAIN_PATH = re.compile(r"[\w.][\w./-]*")


class Workflow(Struct, frozen=True):
    """The result of `mirror init --action`."""

    file: str
    text: str
    kept: bool  # The file was there already, and may hold a person's edits.
    advice: list[str]
    dry_run: bool


def plan_workflow(config: Config, uses: str | None, *, dry_run: bool) -> Workflow:
    import jinja2

    mirrors, top = config.select([]), checkout_holding(config.file.parent)
    if not top:
        raise UsageError(f"{config.file} is not in a git checkout, so a workflow has no place to go.")
    uses = uses or _installed_from()
    if not uses or not _USES.fullmatch(uses):
        raise UsageError("Say where the Action lives, with --uses OWNER/REPO@REF: a copy of this project on GitHub.")
    mailmaps = filter(None, map(config.authors_file, mirrors))
    files = list(dict.fromkeys(_plain_path(file, top) for file in (config.file, *mailmaps)))
    name = "mirror" if files[0] == FILE_NAME else "mirror-" + re.sub(r"\W+", "-", files[0].removesuffix(".toml"))
    elsewhere = _delivers_elsewhere(config, top)
    # Square brackets, since GitHub's own expressions have the braces.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        variable_start_string="[[",
        variable_end_string="]]",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    text = templates.get_template("workflow.yml.j2").render(
        name=name,
        uses=uses,
        files=files,
        config=None if files[0] == FILE_NAME else files[0],
        elsewhere=elsewhere,
        opens_pulls=config.destination.deliver == "pull-request" or any(each.open_pulls for each in mirrors),
        reads_checks=any(each.open_pulls for each in mirrors),
        token_variables=sorted({_secret_name(each.token_env) for each in mirrors if each.token_env}),
        signs=config.destination.sign,
        # GitHub delays or drops the runs that are due on the hour, when most are.
        minute=1 + zlib.crc32(mirrors[0].upstream.encode()) % 29,
    )
    file = top / ".github/workflows" / f"{name}.yml"
    return Workflow(str(file), text, file.exists(), _advice(config, uses, elsewhere), dry_run)


def save_workflow(workflow: Workflow) -> None:
    if not (workflow.kept or workflow.dry_run):
        file = Path(workflow.file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(workflow.text, encoding="utf-8")


def _advice(config: Config, uses: str, elsewhere: bool) -> list[str]:
    addresses = [*(each.upstream for each in config.mirrors), *filter(None, [config.destination.url])]
    urls = {text: parse_address(text, config.file.parent).url or "file:" for text in addresses}
    paths = [text for text, url in urls.items() if url.startswith("file:")]
    over_ssh = [text for text, url in urls.items() if not url.startswith(("file:", "http:", "https:", "git:"))]
    secrets = {each.token_env for each in config.mirrors if each.token_env}
    secrets |= {"MIRROR_SIGNING_KEY"} if config.destination.sign else set()
    lines = [
        "Commit it with the config, and push both to the default branch. Start the first run under Actions.",
        'For it to open pull requests, turn on "Allow GitHub Actions to create and approve pull requests" '
        "under Settings > Actions > General.",
        "With the workflow's own token, pushes start no CI, and CI on pull requests waits for a person. For it to run "
        "unaided, put a personal access token in the secret MIRROR_TOKEN, or give the step a GitHub App.",
        elsewhere and "The destination is another repository, so MIRROR_TOKEN has to be a token that can write there.",
        elsewhere and "For `/mirror` comments, it also has to be able to comment in this repository.",
        secrets and f"Add these secrets: {', '.join(sorted(secrets))}.",
        paths and f"A runner will not have {', '.join(paths)}. Put a URL in the config.",
        over_ssh and f"A runner has no ssh key for {', '.join(over_ssh)}. Put an https URL in the config.",
        not re.search(r"@[0-9a-f]{40}$", uses) and f"Whoever can move {uses} gets your token. A commit id is safer.",
    ]
    return [line for line in lines if isinstance(line, str)]


def _delivers_elsewhere(config: Config, top: Path) -> bool:
    if not config.destination.url:
        return False
    origin = LocalRepository(top, None).remote_url()
    own = origin and parse_address(origin, top).repo
    return not own or own.lower() != (parse_address(config.destination.url, config.file.parent).repo or "").lower()


def _plain_path(file: Path, top: Path) -> str:
    path = Path(os.path.relpath(file, top)).as_posix()
    if path.startswith("../") or not _PLAIN_PATH.fullmatch(path):
        raise UsageError(f"A workflow cannot name `{path}`. Keep it in the checkout, under a name with no punctuation.")
    return path


def _secret_name(variable: str) -> str:
    # A token pasted in place of its variable's name must not be written out.
    if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", variable):
        raise UsageError("`token_env` has to be a secret's name too: capitals, digits and `_`, not starting GITHUB_.")
    return variable


def _installed_from() -> str | None:
    from importlib.metadata import distributions

    for package in distributions(name="mirror"):
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
        if commit and (repo := parse_address(origin["url"], Path.cwd()).repo):
            return f"{repo}@{commit}"
    return None
