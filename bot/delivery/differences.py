"""What lands, and yet will not work in the monorepo as it does upstream."""

from collections.abc import Sequence

from bot.delivery.attributes import attribute_differences
from bot.delivery.ending import Ending
from bot.delivery.links import stray_links
from bot.delivery.names import twins, unfit_for_windows
from bot.git import shown

MOST_PATHS = 10
MOST_ATTRIBUTE_NOTES = 10


def differences(ending: Ending, since: str | None, until: str | None = None) -> list[str]:
    """Notes for a person. `since` is the position before the commits, and `until` the end of a sync, if it is one."""
    kinds = {
        "Windows cannot check out": unfit_for_windows(ending.added),
        "A checkout that ignores case or Unicode form cannot tell apart": [
            b"%s and %s" % (twin.other, twin.path) for twin in twins(ending)
        ],
        "These links lead to nothing that is mirrored": [x.path for x in stray_links(ending) if x.target is None],
    }
    attributes = list(attribute_differences(ending, since, until).items())
    kinds |= {f".gitattributes give {what}, to": paths for what, paths in attributes[:MOST_ATTRIBUTE_NOTES]}
    kinds["Other attributes differ for"] = [path for _, paths in attributes[MOST_ATTRIBUTE_NOTES:] for path in paths]
    return [f"{what}: {_listed(sorted(paths))}" for what, paths in kinds.items() if paths]


def _listed(paths: Sequence[bytes]) -> str:
    more = f", and {len(paths) - MOST_PATHS:,} more" if len(paths) > MOST_PATHS else ""
    return ", ".join(shown(path)[:300] for path in paths[:MOST_PATHS]) + more
