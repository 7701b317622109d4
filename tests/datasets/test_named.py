import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pooch
import pytest
from scipy.io import savemat

from mvtensor import datasets
from mvtensor.bench.datasets import named, registry
from mvtensor.core.errors import InputError, MvtensorError

TOY = datasets.make_views(30, (4, 3), 2, random_state=0)


def toy_file():
    cell = np.empty((1, 2), dtype=object)
    cell[0, 0], cell[0, 1] = TOY.views
    buffer = io.BytesIO()
    savemat(buffer, {"X": cell, "y": TOY.labels[:, None]})
    return buffer.getvalue()


CONTENT = toy_file()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        reply = self.server.replies.pop(0)
        body = CONTENT[::-1] if reply == "other" else CONTENT
        self.send_response(404 if reply == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if reply == "dropped" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def server(monkeypatch, cache):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.replies = [], []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    checksum = hashlib.sha256(CONTENT).hexdigest()
    source = registry.Source("Toy", "blobs", "a test", "lab/sets", "abc123", "d/toy.mat", checksum)
    monkeypatch.setattr(registry, "SOURCES", (source,))
    monkeypatch.setattr(named, "_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(pooch, "os_cache", lambda project: cache)
    monkeypatch.setattr(pooch.core.time, "sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MVTENSOR_DATA", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def test_downloads_the_pinned_commit_once_and_credits_it(server):
    server.replies = ["whole"]
    datasets.load("Toy")
    data = datasets.load("toy")
    assert server.requests == ["/lab/sets/abc123/d/toy.mat"]
    np.testing.assert_array_equal(data.views[1], TOY.views[1])
    np.testing.assert_array_equal(data.labels, TOY.labels)
    assert "a test" in data.notices[0]
    assert "github.com/lab/sets" in data.notices[0]


def test_a_dropped_connection_is_tried_again(server):
    server.replies = ["dropped", "whole"]
    assert datasets.load("Toy").n_samples == 30


@pytest.mark.parametrize(
    ("reply", "message"),
    [("dropped", "Could not download"), ("absent", "MVTENSOR_DATA"), ("other", "checksum")],
)
def test_a_failed_download_names_its_cause_and_keeps_nothing(server, cache, reply, message):
    server.replies = [reply] * 3
    with pytest.raises(MvtensorError, match=message):
        datasets.load("Toy")
    assert list(cache.iterdir()) == []


def test_a_damaged_cache_is_replaced(server, cache):
    cache.mkdir()
    (cache / "Toy.mat").write_bytes(CONTENT[:50])
    server.replies = ["whole"]
    datasets.load("Toy")
    assert (cache / "Toy.mat").read_bytes() == CONTENT


@pytest.mark.parametrize("place", ["Toy.mat", "inner/Toy.mat"])
def test_a_local_folder_replaces_the_download(server, tmp_path, monkeypatch, place):
    monkeypatch.setenv("MVTENSOR_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"has no Toy\.mat"):
        datasets.load("Toy")
    (tmp_path / "inner").mkdir()
    (tmp_path / place).write_bytes(CONTENT + b"!")
    with pytest.raises(InputError, match="checksum differs"):
        datasets.load("Toy")
    (tmp_path / place).write_bytes(CONTENT)
    assert datasets.load("Toy").n_samples == 30
    assert server.requests == []


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no data set 'Leaves'.*100Leaves"):
        datasets.load("Leaves")


def test_the_registry_matches_the_published_files(shared_data, monkeypatch):
    files = {path.stem: path for path in (shared_data / "benchmarks").glob("*.mat")}
    checksums = {name: pooch.file_hash(str(path)) for name, path in files.items()}
    assert {source.name: source.sha256 for source in registry.SOURCES} == checksums
    monkeypatch.setenv("MVTENSOR_DATA", str(shared_data))
    assert datasets.load("WebKB_203").views[0].shape == (203, 1703)
