"""Git LFS pointers and attributes."""

import hashlib

TRACKED = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


def oid(content):
    return hashlib.sha256(content.encode()).hexdigest()


def pointer(content):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid(content)}\nsize {len(content)}\n"
