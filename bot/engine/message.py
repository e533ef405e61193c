"""The author and message of a new commit."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.engine.operations import Pick, Shape
from bot.engine.outcomes import CommitText
from bot.forge import Reviewer, title_in_message
from bot.git import Commit, encode
from bot.provenance import defused, without_bookkeeping
from bot.repos import Repos
from bot.rules import Rules, co_authors, mended_date, split_trailers


def commit_text(repos: Repos, rules: Rules, pick: Pick) -> CommitText:
    """Words a pick's commit under the mirror's rules, and credits all who worked on it."""
    commit, members, shape = pick.commit, pick.members, pick.shape
    messages, credit, label = rules.messages, rules.authors.credit, rules.label.encode()
    author: bytes | None = credit(commit.author)
    message = as_quoted(rules, commit.message)
    squashed_pull = pick.pull if shape is Shape.SQUASH else None
    if shape is Shape.SNAPSHOT:
        author, message = None, b"Import %s at %s" % (label, commit.id[:12].encode())
    elif squashed_pull:
        message = _pull_message(repos, rules, pick, squashed_pull)
    elif shape is Shape.SQUASH and len(members) > 1:
        message = b"Import %d commits from %s" % (len(members), label)
    elif shape is Shape.SQUASH:
        author, message, members = credit(members[0].author), as_quoted(rules, members[0].message), ()
    credits: list[bytes] = []
    if members:
        authors = Counter(credit(each.author) for each in pick.originals)
        author = author if shape is Shape.FOLD else authors.most_common(1)[0][0]
        everyone = [*authors, *(credit(name) for each in pick.originals for name in co_authors(each.message))]
        named = {author, *co_authors(b"" if squashed_pull else split_trailers(message.strip())[1])}
        credits = [b"Co-authored-by: " + name for name in dict.fromkeys(everyone) if name not in named]
    if not rules.mirror.author and (pull := repos.pulls.known.get(pick.pull or 0)):
        reviewers = (credit(_identity(each)) for each in pull.approvers)
        credits += [line for name in reviewers if (line := b"Reviewed-by: " + name) not in message]
    message = messages.templated(message, author or label, commit.id)
    # Anyone can write a pull request's body, so its lines must not become trailers.
    text, trailers = (message, b"") if squashed_pull else split_trailers(message)
    if members:
        text = b"\n\n".join([text, *(_listed(rules, member) for member in members)])
    closes = squashed_pull and rules.mirror.message.close_upstream and rules.repo
    closing = b"Closes %s#%d" % (label, squashed_pull or 0) if closes else b""
    message = disarmed(rules, text, [trailers, *credits] if trailers else credits, closing)
    return CommitText(message, author, mended_date(commit.date))


def as_quoted(rules: Rules, text: bytes) -> bytes:
    """Upstream's text as it may cross: without the bookkeeping of its own mirrors, scrubbed and qualified."""
    return rules.messages.qualified(without_bookkeeping(text))


def disarmed(rules: Rules, text: bytes, trailers: Sequence[bytes] = (), closing: bytes = b"") -> bytes:
    """Disarms closing keywords, CI skips and markers; only `closing` stays active. More trailers can be appended."""
    inert = rules.messages.inert
    if closing:
        message = b"%s\n\n%s\n%s" % (inert(text), closing, inert(b"\n".join([b"", *trailers, b""])))
    else:
        message = inert(b"\n".join([text, b"", *trailers, b""]))
    return defused(message, rules.mirror.trailer)


def _pull_message(repos: Repos, rules: Rules, pick: Pick, number: int) -> bytes:
    """The message for a squashed pull request. Without the API, its title is read from upstream's commit."""
    pull, forge, messages = repos.pulls.known.get(number), repos.forge, rules.messages
    title = encode(pull.title) if pull else title_in_message(pick.commit.message)
    url = pull.url if pull else rules.repo and f"{forge.repo_url(rules.repo)}/{forge.pull_page.format(number)}"
    body = encode(pull.body).replace(b"\r\n", b"\n").replace(b"\0", b"") if pull else b""
    title, body = (messages.unmentioned(as_quoted(rules, text)).strip() for text in (title, body))
    state = b"Upstream has not merged this pull request." if pick.is_unmerged else b""
    subject = b"PR %s#%d: %s" % (rules.label.encode(), number, title)
    return b"\n\n".join(filter(None, [subject, encode(url or ""), state, body]))


def _listed(rules: Rules, commit: Commit) -> bytes:
    lines, author = as_quoted(rules, commit.message).strip().split(b"\n"), rules.authors.credit(commit.author)
    indented = b"\n".join(b"    " + line if line.strip() else b"" for line in lines)
    return (b"commit %s\nAuthor: %s\n\n%s" % (commit.id.encode(), author, indented)).rstrip()


def _identity(reviewer: Reviewer) -> bytes:
    """`Name <email>`. A profile's name is free text, so what git would misread is removed."""
    return encode(f"{' '.join(re.sub(r'[<>]', '', reviewer.name).split())} <{reviewer.email}>")
