"""A package index on loopback that, like the real one, answers in JSON and serves ranges."""

import io
import json
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.host.binaries import images

LINUX, WINDOWS = "manylinux_2_28_x86_64", "win_amd64"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        index, (_, kind, name, *_) = self.server.index, self.path.split("/")
        if kind == "simple":
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": index.pages[name]}
            self._send(
                200, json.dumps(page).encode(), {"Content-Type": "application/vnd.pypi.simple.v1+json"}
            )
        elif name not in index.files:
            self.send_error(404)
        elif "Range" not in self.headers:
            self._send(200, index.files[name], {})
        else:
            data = index.files[name]
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            span = range(len(data))[slice(int(first), int(last) + 1) if first else slice(-int(last), None)]
            headers = {"Content-Range": f"bytes {span[0]}-{span[-1]}/{len(data)}"}
            self._send(206, data[span.start : span.stop], headers)

    def _send(self, status, body, headers):
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


class RangedIndex:
    def __init__(self):
        self.pages, self.files = defaultdict(list), {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/simple"

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def wheel(
        self, name, version, tag=f"cp313-cp313-{LINUX}", requires=(), extras=(), files=(), yanked=False
    ):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = [f"Requires-Dist: {line}" for line in requires]
        metadata += [f"Provides-Extra: {extra}" for extra in extras]
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in {**dict(files), f"{stem}.dist-info/METADATA": "\n".join(metadata)}.items():
                archive.writestr(member, data)
        file = f"{stem}-{tag}.whl"
        self.files[file] = content.getvalue()
        self.pages[name].append({"filename": file, "url": f"/files/{file}", "hashes": {}, "yanked": yanked})
        return file

    def torch(self, version, cuda="13.4", lists=("12.6", "13.2", "13.4", "13.5")):
        """As on pip's index: one CUDA build for Linux, and a CPU build for Windows."""
        cards = {listed: {"x86_64": {86, 120}, "aarch64": {110}} for listed in lists}
        files = {
            "torch/version.py": f"cuda: Optional[str] = '{cuda}'",
            "torch/cuda/__init__.py": f"raise SystemExit('it ran')\nPYTORCH_RELEASES_CODE_CC: dict = {cards}",
            "torch/lib/libtorch_cuda.so": images.elf(targets="compute_80 sm_86 sm_120"),
        }
        self.wheel("torch", version, f"cp313-cp313-{WINDOWS}")
        requires = (f"cuda-toolkit[cudart]=={cuda}.1", "nvidia-cudnn-cu13==9.28.1.4")
        return self.wheel("torch", version, requires=requires, files=files)
