import functools
import hashlib
import http.server
import threading
import zipfile

import pytest

from phrasewise_core.data import catalogue
from phrasewise_core.data.catalogue import File, Source


def digest(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A catalogue whose only host is a server on loopback."""
    (tmp_path / "plain.txt").write_bytes(b"plain")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("in/member.txt", b"member")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base, packed = f"http://127.0.0.1:{server.server_port}", digest((tmp_path / "all.zip").read_bytes())
        files = {
            "good": (
                File("a/plain.txt", digest(b"plain"), f"{base}/plain.txt"),
                File("a/member.txt", digest(b"member"), f"{base}/all.zip", "in/member.txt", packed),
            ),
            "altered": (File("b.txt", digest(b"other"), f"{base}/plain.txt"),),
            "gone": (File("c.txt", digest(b"other"), f"{base}/gone.txt"),),
        }
        monkeypatch.setattr(catalogue, "sources", lambda: {n: Source("Research only.", f) for n, f in files.items()})
        monkeypatch.setenv("PHRASEWISE_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "data"
        server.shutdown()


def test_files_and_members_arrive_with_their_terms_and_only_once(served, run):
    done = run("jsc", "download", "good")
    assert done.returncode == 0
    assert "Research only." in done.stderr
    assert [(served / "a" / name).read_text() for name in ("plain.txt", "member.txt")] == ["plain", "member"]
    assert "GET" not in run("pesn", "download", "good").stderr


@pytest.mark.parametrize(("name", "file"), [("altered", "b.txt"), ("gone", "c.txt")])
def test_a_failure_says_which_file_to_put_where(served, run, name, file):
    done = run("jsc", "download", name)
    assert done.returncode == 2
    assert f"at {served / file}" in done.stderr
    assert not (served / file).exists()
