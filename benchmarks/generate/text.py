"""Made-up code, messages and people."""

from random import Random

WORDS = (
    *("accessor", "atomic", "barrier", "buffer", "cache", "context", "device", "event", "graph", "group"),
    *("handler", "image", "kernel", "layout", "matrix", "memory", "module", "plugin", "queue", "range"),
    *("reduce", "sampler", "scan", "shuffle", "stream", "tensor", "token", "vector", "view", "worker"),
)
VERBS = ("Add", "Fix", "Update", "Simplify", "Enable", "Remove", "Extend")


def code_line(random: Random) -> str:
    result, function, argument = random.choices(WORDS, k=3)
    return f"  auto {result}{random.randrange(100)} = {function}({argument}, {random.randrange(10_000)});\n"


def person(random: Random) -> str:
    """A few people write most commits."""
    number = int(random.expovariate(1 / 20))
    return f"Developer {number} <developer{number}@example.com>"


def message(random: Random, pull: int, author: str) -> str:
    subject = f"[{random.choice(WORDS)}] {random.choice(VERBS)} {' '.join(random.choices(WORDS, k=4))} (#{pull})"
    body = "".join(" ".join(random.choices(WORDS, k=9)) + "\n" for _ in range(random.randint(1, 4)))
    reference = f"Fixes #{random.randint(1, pull)}\n" if random.random() < 0.1 else ""
    return f"{subject}\n\n{body}{reference}\nSigned-off-by: {author}\n"
