import functools
import gzip
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from neurodyn.errors import InputError
from scripts.study import data

CONTENT = b"once upon a time"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A source on a local server, and the file behind it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    file = tmp_path / "tale.gz"
    file.write_bytes(gzip.compress(CONTENT))
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/tale.gz"
        yield data.Source(url, hashlib.sha256(CONTENT).hexdigest()), file
        server.shutdown()


def test_a_download_is_cached(served):
    source, file = served
    assert data.read(source) == CONTENT
    file.unlink()
    assert data.read(source) == CONTENT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"another tale"), "checksum"),
        (gzip.compress(CONTENT)[:-9], "not a whole gzip"),
        (b"<html>Sign in</html>", "not a whole gzip"),
    ],
    ids=["altered", "cut short", "web page"],
)
def test_a_wrong_download_is_refused_and_not_cached(served, content, cause):
    source, file = served
    file.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        data.read(source)
    assert not (data.cache_folder() / source.name).exists()


def test_a_failed_download_names_the_way_round_it(served):
    source, file = served
    file.unlink()
    with pytest.raises(InputError, match=r"404.*--data"):
        data.read(source)


def test_a_damaged_cache_is_noticed(served):
    source, _ = served
    data.read(source)
    (data.cache_folder() / source.name).write_bytes(gzip.compress(b"rot"))
    with pytest.raises(InputError, match="delete it"):
        data.read(source)


def test_a_folder_is_read_whatever_the_compression_and_never_filled(served, tmp_path):
    source, file = served
    file.write_bytes(gzip.compress(CONTENT, compresslevel=0))
    assert data.read(source, tmp_path) == CONTENT
    with pytest.raises(InputError, match=r"cannot read .*tale\.gz.*get it from"):
        data.read(source, tmp_path / "missing")
    assert list(tmp_path.iterdir()) == [file]


def test_the_published_digits(data_folder):
    images, labels = data.load_mnist(data_folder)
    assert (images.shape, images.min(), images.max()) == ((10000, 784), 0, 1)
    assert labels[:6].tolist() == [7, 2, 1, 0, 4, 1]
    images, labels = data.load_held_out_digits(data_folder)
    assert (images.shape, images.max()) == ((5000, 784), 1)
    assert np.bincount(labels).tolist() == [500] * 10


def test_the_tales_come_without_the_licence(data_folder):
    text = data.load_grimm(data_folder)
    assert "RAPUNZEL" in text
    assert "GUTENBERG EBOOK" not in text
