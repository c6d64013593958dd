import hashlib
import http.server
import io
import sys
import threading
import zipfile
from functools import partial

import numpy as np
import pytest
from helpers import free_port

from advae_jax import UserError
from advae_jax.data import downloads, synthetic, tfds_snli
from advae_jax.data.batches import Batch, Batches, bucket_lengths
from advae_jax.data.conventions import lacks_spaces
from advae_jax.data.corpus import load_corpus
from advae_jax.data.vocabulary import END, PAD, UNKNOWN, Vocabulary
from advae_jax.settings import DataSettings

LINES = [caption.text for caption in synthetic.generate(400, seed=3)]

word_settings = partial(DataSettings, pieces=0)


def corpus_of(tmp_path, lines, **settings):
    (tmp_path / "text.txt").write_text("\n".join(lines))
    return load_corpus(word_settings(path=str(tmp_path / "text.txt"), **settings))


def test_a_marker_in_the_text_is_a_word():
    vocabulary = Vocabulary.from_sentences(["a <pad> a <pad> rare"], min_count=2)
    ids = vocabulary.encode(["a <pad> rare", "a a a a"], 5)
    assert ids.tolist() == [[5, 4, UNKNOWN, END, PAD], [5, 5, 5, 5, END]]
    assert vocabulary.decode(ids) == ["a <pad> <unk>", "a a a a"]


def test_a_split_never_has_a_sentence_on_both_sides(tmp_path):
    # Sentences repeat, and more become alike once they are cut to five words.
    corpus = corpus_of(tmp_path, LINES * 2, max_length=6, too_long="cut")
    train, valid, test = (set(corpus.splits[name]) for name in ("train", "valid", "test"))
    assert not (train & valid or train & test or valid & test)
    assert train | valid | test == {" ".join(line.split()[:5]) for line in LINES}
    assert corpus.summary["read"] == 800
    assert corpus.summary["duplicates"] == 400
    assert corpus.summary["too_long"] == 2 * sum(len(line.split()) > 5 for line in LINES)
    assert corpus.splits == corpus_of(tmp_path, LINES * 2, max_length=6, too_long="cut").splits
    assert (
        corpus.splits
        != corpus_of(tmp_path, LINES * 2, max_length=6, too_long="cut", split_seed=1).splits
    )


def test_the_account_of_given_splits(tmp_path):
    (tmp_path / "train.txt").write_text("\n".join([*LINES, "word " * 20]))
    (tmp_path / "valid.txt").write_text(LINES[0])
    (tmp_path / "test.txt").write_text("zebra zebra")
    summary = load_corpus(
        word_settings(path=str(tmp_path), min_count=1, max_length=16, too_long="drop")
    ).summary
    assert summary["sentences"] == {"train": 400, "valid": 1, "test": 1}
    assert summary["too_long"] == summary["held_out_in_training"] == 1
    assert summary["unknown_rate"] == 2 / (len(LINES[0].split()) + 2)


def test_the_limit_comes_from_the_corpus_and_nothing_is_cut(tmp_path):
    long = "The " + "very " * 30 + "old dog sleeps."
    corpus = corpus_of(tmp_path, [*LINES, long])
    assert corpus.settings.max_length == 36
    assert [s.text for split in corpus.splits.values() for s in split if "very" in s] == [long]
    assert corpus_of(tmp_path, LINES).settings.max_length == 16
    with pytest.raises(UserError, match=r"1 sentences have over 15 words.*too_long=drop"):
        corpus_of(tmp_path, [*LINES, long], max_length=16)
    with pytest.raises(UserError, match="over 255 words"):
        corpus_of(tmp_path, [*LINES, "word " * 256])


def test_too_little_text_is_refused(tmp_path):
    with pytest.raises(UserError, match="too small"):
        corpus_of(tmp_path, LINES[:50] * 20)
    with pytest.raises(UserError, match=r"Lower data\.min_count"):
        corpus_of(tmp_path, [f"word{number}" for number in range(500)])


def test_text_without_spaces_between_words_is_named(tmp_path, messages):
    corpus_of(tmp_path, LINES)
    assert not messages.text
    (tmp_path / "text.txt").write_text("\n".join(line.replace(" ", "") for line in LINES))
    load_corpus(DataSettings(path=str(tmp_path / "text.txt")))
    assert "hardly any spaces between words" in messages.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我今天在图书馆看书。", True),
        ("私は iPhone で毎朝ニュースを読んでいます。", True),
        ("วันนี้ฉันไปซื้อผลไม้ที่ตลาดใกล้บ้าน แล้วก็กลับมาทำอาหาร", True),
        ("我 今天 在 图书馆 看 书 。", False),
        ("나는 오늘 도서관에서 책을 읽었다.", False),
        ("Die Geschwindigkeitsbegrenzung gilt.", False),
    ],
)
def test_spaces_only_between_clauses_are_none(text, expected):
    assert lacks_spaces([text]) == expected


def test_the_built_in_corpus():
    captions = synthetic.generate(2000, seed=0)
    assert captions == synthetic.generate(2000, seed=0) != synthetic.generate(2000, seed=1)
    for role in ("subj", "verb", "dobj", "pobj"):
        starts = [spans[role][0] for _, spans in captions if role in spans]
        assert len(set(starts)) >= 4
        assert (len(starts) == 2000) == (role in ("subj", "verb"))
    for text, spans in captions:
        words = text.split()
        subject = [words[index] for index in spans["subj"]]
        if subject[0] in ("a", "an") and "and" not in subject:
            assert words[spans["subj"][-1] + 1].endswith("s")  # "is", or a third person


def test_buckets_leave_the_least_padding():
    lengths = np.array([2] * 10 + [3] * 10 + [9, 10])
    assert [bucket_lengths(lengths, count) for count in (1, 2, 9)] == [[10], [3, 10], [2, 3, 9, 10]]


def test_an_epoch_has_each_sentence_once_and_whole():
    vocabulary = Vocabulary.from_sentences(LINES, 1)
    ids = vocabulary.encode(LINES, 16)
    bounds = bucket_lengths(Batch(ids, ids).lengths(), 3)
    batches, again = (Batches(Batch(ids, -ids), 20, bounds, seed=0) for _ in range(2))
    epoch = [batches.take(step, 1).ids[0] for step in range(20, 40)]
    assert sorted(text for batch in epoch for text in vocabulary.decode(batch)) == sorted(LINES)
    assert all((batch == END).any(axis=1).all() for batch in epoch)
    assert len({batch.shape for batch in epoch}) == 3
    np.testing.assert_array_equal(again.take(33, 1).slots[0], -epoch[13])
    assert vocabulary.decode(again.take(13, 1).ids[0]) != vocabulary.decode(epoch[13])


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server in place of every download's host, and an empty cache."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            body = site.body
            if "sentiment" in self.path:  # parts of one split aren't alike
                body = body.replace(b" .", f" {self.path[-1]} .".encode())
            self.send_response(site.status)
            self.send_header("Content-Type", site.kind)
            self.send_header("Content-Length", str(len(body) + site.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

    site = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    site.requests, site.body, site.missing_bytes = [], "\n".join(LINES).encode(), 0
    site.status, site.kind = 200, "text/plain"
    address = f"http://127.0.0.1:{site.server_port}"
    monkeypatch.setenv("ADVAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tfds_snli, "ARCHIVE_URL", f"{address}/snli_1.0.zip")
    for source, (_, names) in downloads.FILES.items():
        monkeypatch.setitem(downloads.FILES, source, (address, names))
    threading.Thread(target=site.serve_forever, args=(0.01,)).start()
    yield site
    site.shutdown()
    site.server_close()


@pytest.mark.parametrize(("source", "files"), [("paper_snli", 1), ("paper_yelp", 6)])
def test_downloads_are_cached(server, source, files):
    for _ in range(2):
        assert load_corpus(word_settings(source=source)).summary["read"] == 400 * files
    assert len(server.requests) == files


@pytest.mark.parametrize(
    ("source", "fault", "message"),
    [
        ("paper_snli", {"missing_bytes": 10}, "Connection broken"),
        ("paper_snli", {"kind": "text/html; charset=utf-8"}, "a web page came back"),
        ("paper_snli", {"body": b""}, "nothing came back"),
        ("paper_snli", {"status": 404}, "404"),
        ("tfds_snli", {}, "SHA256 hash .* does not match"),
    ],
)
def test_a_broken_download_leaves_nothing(server, tmp_path, source, fault, message):
    vars(server).update(fault)
    with pytest.raises(UserError, match=message):
        load_corpus(word_settings(source=source))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_file_that_is_cached_is_used(server, tmp_path):
    (tmp_path / "cache/data/paper_snli").mkdir(parents=True)
    (tmp_path / "cache/data/paper_snli/train").write_text("\n".join(LINES[:300]))
    assert load_corpus(word_settings()).summary["read"] == 300
    assert not server.requests


def test_offline_says_what_to_pass(server, monkeypatch):
    monkeypatch.setitem(
        downloads.FILES, "paper_snli", (f"http://127.0.0.1:{free_port()}", ["train"])
    )
    with pytest.raises(UserError, match=r"--config\.data\.path"):
        load_corpus(word_settings())


def test_snli_through_tfds_without_tensorflow(server, tmp_path, monkeypatch):
    buffer = io.BytesIO()
    parts = {"train": LINES[:300], "dev": LINES[300:350], "test": LINES[350:]}
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, lines in parts.items():
            rows = "".join(f"-\t{lines[0].capitalize()}\t{line}\n" for line in lines)
            archive.writestr(
                f"snli_1.0/snli_1.0_{name}.txt", f"gold_label\tsentence1\tsentence2\n{rows}"
            )
    server.body = buffer.getvalue()
    monkeypatch.setattr(tfds_snli, "ARCHIVE_SHA256", hashlib.sha256(server.body).hexdigest())
    (tmp_path / "local.zip").write_bytes(server.body)

    local = load_corpus(word_settings(source="tfds_snli", archive=str(tmp_path / "local.zip")))
    assert not server.requests
    assert list(local.splits.values()) == [sorted(lines) for lines in parts.values()]
    assert load_corpus(word_settings(source="tfds_snli")).splits == local.splits
    assert list(tmp_path.rglob("*.array_record*"))
    assert "tensorflow" not in sys.modules
