"""The two ways to reach the fake: in process through `responses`, and on loopback."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import requests
import responses

from tests.support.fake_github import lfs, smart_http
from tests.support.fake_github.hub import FakeGitHub
from tests.support.fake_github.protocol import Request


@contextmanager
def intercepted(*hubs):
    """Answer this process's API requests. Any other URL fails to connect."""
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        for hub in hubs:
            api = urlsplit(hub.api_url)
            pattern = re.compile(rf"{api.scheme}://{re.escape(api.netloc)}(:443)?/.*")
            for method in ("GET", "POST"):
                mock.add_callback(method, pattern, lambda sent, hub=hub: _answer(hub, sent), content_type=None)
        yield


def _answer(hub, sent):
    url = urlsplit(sent.url)
    headers = {name.lower(): value for name, value in sent.headers.items()}
    reply = hub.handle(Request(sent.method, url.path, url.query, headers, sent.body))
    if reply is None:
        raise requests.ReadTimeout("Read timed out.")
    return reply.encode()


@contextmanager
def served(root, tls=None):
    """A fake on a free loopback port, laid out as an Enterprise host: the API under /api, git beside it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.hub = FakeGitHub(root, f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        server.lock = threading.Lock()
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server.hub
        finally:
            server.shutdown()
            thread.join()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, hub = urlsplit(self.path), self.server.hub
        headers = {name.lower(): ",".join(self.headers.get_all(name)) for name in self.headers}
        request = Request(self.command, url.path, url.query, headers, self._read_body())
        with self.server.lock:
            if lfs.LFS_PATH.fullmatch(url.path):
                reply = lfs.answer(hub, request)
            elif smart_http.GIT_PATH.fullmatch(url.path):
                reply = smart_http.answer(hub, request)
            else:
                reply = hub.handle(request)
        if reply is None:
            self.close_connection = True
            return
        status, headers, body = reply.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def do_PUT(self):
        self.do_GET()

    def log_message(self, *_):
        """Keep requests out of the tests' stderr."""

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)
