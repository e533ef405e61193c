"""A squash merge of a repository's last commits."""

import textwrap

from tests.oracle.store import Store
from tests.oracle.table import Table


def squash_merge(table: Table, store: Store, base: str, *, keep_markers: bool) -> bool:
    """Replaces the commits after `base` with one, if there are any."""
    messages = store.messages_since(base)
    if not messages:
        return False
    github = "\n".join(f"* {message}" for message in messages)
    git = "\n".join(textwrap.indent(message, "    ") for message in reversed(messages))
    body = table.random.choice([github, git]) if keep_markers else ""
    store.set_tip(store.commit(store.files(), [base], f"Update the library (#7)\n\n{body}", table.date(), "Dan"))
    feature = f"squash merges, markers {'kept' if keep_markers else 'lost'}"
    table.note(feature)
    table.say(f"{store.path.name}: the last {len(messages)} commits: {feature}")
    return True
