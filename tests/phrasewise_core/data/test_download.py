import functools
import gzip
import hashlib
import http.server
import json
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from urllib3.util import retry

from phrasewise_core.data import catalogue
from phrasewise_core.data.catalogue import File, Source
from phrasewise_core.data.conversions import CONVERSIONS


def digest(content):
    return hashlib.sha256(content).hexdigest()


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files. While a file named `busy` is there, it removes that and answers 429."""

    def do_GET(self):
        busy = Path(self.directory) / "busy"
        if not busy.exists():
            return super().do_GET()
        busy.unlink()
        self.send_response(429)
        self.send_header("Retry-After", "7")
        self.end_headers()


MARKS = b"1000\t7\t1\t2\tnegative\n1000\t7\t1\t2\tnegative\n2000\t7\t0\t0\tpositive\n3000\t7\t5\t5\tneutral\n"
TWEETS = "1001\t7\tnegative\t😀 so cold today\n2000\t7\tpositive\ttwo  spaces\n3000\t7\tneutral\tshort\n".encode()
TRIPLETS = b"The hot soup was not good####[([1, 2], [4, 5], 'NEG')]\n"
OATS = """Stale nuts ( sadly ) .####[['nuts', 'food quality', 'negative', 'Stale']]
Fine , just Fine####[['NULL', 'food general', 'positive', 'Fine']]
Nobody marked this .####[]
"""


def memd_sentence(words, first, end):
    places = {"aspect": {"from": -1, "to": -1}, "opinion": {"from": first, "to": end}}
    return {"raw_words": words, "quadruples": [places | {"category": "Book#General", "sentiment": "POS"}]}


# What the server has, with the files that each one's conversion needs.
ORIGINALS = {
    "marked_tweets": (MARKS, "tweets"),
    "tweets": (TWEETS, ""),
    "opinion_triplets": (TRIPLETS, ""),
    "stars": (b"2 #### The lid is n't tight !\n5 #### I ' m glad , at $ 3 .\n", "dmaste"),
    "dmaste": (b"The lid is n't tight !####[([-1], [2, 4], 'NEG'), ([1], [4], 'NEG')]####Home\n", ""),
    "memd": (json.dumps([memd_sentence("It 's gripping .", 2, 3), memd_sentence("Buy it .", -1, -1)]).encode(), ""),
    "oats": (OATS.encode(), ""),
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A catalogue whose only host is a server on loopback."""
    (tmp_path / "plain.txt").write_bytes(b"plain")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("in/member.txt", b"member")
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base, packed = f"http://127.0.0.1:{server.server_port}", digest((tmp_path / "all.zip").read_bytes())
        files = {
            "good": (
                File("a/plain.txt", digest(b"plain"), f"{base}/plain.txt"),
                File("a/member.txt", packed, f"{base}/all.zip", "in/member.txt", made_sha256=digest(b"member")),
            ),
            "altered": (File("b.txt", digest(b"other"), f"{base}/plain.txt"),),
            "gone": (File("c.txt", digest(b"other"), f"{base}/gone.txt"),),
        }
        sources = {name: Source("Research only.", each) for name, each in files.items()}
        for name, (content, needs) in ORIGINALS.items():
            (tmp_path / name).write_bytes(content)
            conversion = name if name in CONVERSIONS else ""
            file = File(f"{name}.out", digest(content), f"{base}/{name}", conversion=conversion, needs=needs)
            sources[f"marked-{name}"] = Source("Cite.", (file,))
        monkeypatch.setattr(catalogue, "sources", lambda: sources)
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
    (served / "a" / "member.txt").write_text("altered")
    assert run("jsc", "download", "good").returncode == 0 and (served / "a" / "member.txt").read_text() == "member"


@pytest.mark.parametrize(("name", "file"), [("altered", "b.txt"), ("gone", "c.txt")])
def test_a_failure_says_which_file_to_put_where(served, run, name, file):
    done = run("jsc", "download", name)
    assert done.returncode == 2
    assert f"at {served / file}" in done.stderr
    assert not (served / file).exists()


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(served, run, monkeypatch):
    waits = []
    monkeypatch.setattr(retry, "time", SimpleNamespace(sleep=waits.append))
    (served.parent / "busy").touch()
    done = run("jsc", "download", "good")
    assert (done.returncode, waits) == (0, [7])
    assert "wait 7 s" in done.stderr


def test_marked_phrases_are_converted_from_the_published_files(served, run):
    assert run("jsc", "download", "marked").returncode == 0
    span = {"start": 2, "end": 9, "label": "negative"}
    assert json.loads((served / "marked_tweets.out").read_bytes()) == {
        "text": "😀 so cold today",
        "label": "negative",
        "spans": [span],
    }
    span = {"start": 17, "end": 25, "label": "negative", "target": {"start": 4, "end": 12}}
    assert json.loads((served / "opinion_triplets.out").read_bytes()) == {
        "text": "The hot soup was not good",
        "spans": [span],
    }


def test_reviews_are_joined_as_typed_and_keep_their_marks(served, run):
    assert run("phrasewise", "download", "marked").returncode == 0
    dmaste, memd, oats = (json.loads((served / f"{name}.out").read_bytes()) for name in ("dmaste", "memd", "oats"))
    assert dmaste == {
        "text": "The lid isn't tight!",
        "spans": [
            {"start": 8, "end": 19, "label": "negative"},
            {"start": 14, "end": 19, "label": "negative", "target": {"start": 4, "end": 7}},
        ],
    }
    span = {"start": 5, "end": 13, "label": "positive", "category": "book#general"}
    assert memd == {"text": "It's gripping.", "spans": [span]}
    span = {"start": 0, "end": 5, "label": "negative", "target": {"start": 6, "end": 10}, "category": "food#quality"}
    assert oats == {"text": "Stale nuts (sadly).", "spans": [span]}
    assert gzip.decompress((served / "stars.out").read_bytes()) == b"stars\ttext\n5\tI'm glad, at $3.\n"
    assert not list((served / "downloads").iterdir())


def test_an_original_that_was_fetched_by_hand_is_converted(served, run):
    original = (served.parent / "oats").rename(served.parent / "by-hand")
    place = run("phrasewise", "download", "marked-oats").stderr.split("    at ")[1].split(" (")[0]
    original.rename(place)
    done = run("phrasewise", "download", "marked-oats")
    assert done.returncode == 0 and "GET" not in done.stderr and (served / "oats.out").exists()


def test_every_derived_file_of_the_catalogue_can_be_made():
    derived = [file for source in catalogue.sources().values() for file in source.files if file.conversion]
    assert {file.conversion for file in derived} == set(CONVERSIONS)
    assert all(file.url and bool(file.needs) == bool(catalogue.needed_files(file)) for file in derived)
