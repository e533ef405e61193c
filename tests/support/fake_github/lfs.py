"""The LFS batch API, with the basic transfer adapter."""

import json
import re

from tests.support.fake_github.protocol import ApiError, Reply
from tests.support.fake_github.smart_http import authorize

LFS_PATH = re.compile(r"/(?P<repo>[^/]+/[^/]+?)\.git/info/lfs/objects/(?P<name>batch|[0-9a-f]{64})")
_JSON = {"Content-Type": "application/vnd.git-lfs+json"}


def answer(hub, request):
    match = LFS_PATH.fullmatch(request.path)
    repo = hub.repos.get(match["repo"].lower())
    batch = json.loads(request.body) if match["name"] == "batch" else None
    uploading = batch["operation"] == "upload" if batch else request.method == "PUT"
    try:
        authorize(hub, repo, request.headers.get("authorization"), uploading)
    except ApiError as error:
        return Reply(error.status, {"message": str(error)}, _JSON | {"LFS-Authenticate": 'Basic realm="GitHub"'})
    if batch:
        repo.lfs_batches.append((batch["operation"], len(batch["objects"])))
        return Reply(200, {"objects": [each | _verdict(repo, each, uploading) for each in batch["objects"]]}, _JSON)
    if uploading:
        repo.lfs_objects[match["name"]] = request.body
    return Reply(200, b"" if uploading else repo.lfs_objects[match["name"]])


def _verdict(repo, wanted, uploading):
    link = {"href": f"{repo.html_url}.git/info/lfs/objects/{wanted['oid']}"}
    if wanted["oid"] in repo.lfs_objects:
        return {} if uploading else {"actions": {"download": link}}
    if not uploading:
        return {"error": {"code": 404, "message": "Object does not exist on the server"}}
    if wanted["size"] > repo.lfs_size_limit:
        return {"error": {"code": 422, "message": f"Size must be less than or equal to {repo.lfs_size_limit}"}}
    return {"actions": {"upload": link}}
