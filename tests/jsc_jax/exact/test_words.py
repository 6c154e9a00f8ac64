import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jsc_jax.exact import words as roles
from jsc_jax.exact.decoding import showable
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import WINDOW_WORDS, Places, Windows
from jsc_jax.exact.words import WordReader
from jsc_jax.segmenters import SEGMENTERS

KNOWN = ["do", "not", "good", "day", "worst", "ever", "can", "great", "so"]
READER = WordReader(Vocabulary(None, KNOWN, mends=True))
TEXTS = st.lists(
    st.text(st.sampled_from("ab nt'#@.:)\n\t\x00\x1c\u00a0\u200b\u3000&;😀İ\ud800") | st.characters()), max_size=4
)


def known(text):
    return [KNOWN[row - 1] if row else "?" for row in READER.read([text]).pieces[:, 0]]


@pytest.mark.parametrize("text", ["don't", "Don’t", "don`t", "dont", "DONT", "do n't", "do not", "don\\u2019t"])
def test_every_spelling_of_a_contraction_is_the_same_two_words(text):
    assert known(text) == ["do", "not"]


def test_hashtags_are_read_as_their_words_and_misspellings_are_mended():
    assert known("#worstdayever #NotGood #zzqx") == ["worst", "day", "ever", "not", "good", "?"]
    assert READER.read(["x #worstdayever"]).spell() == ["x", "worst", "day", "ever"]
    assert known("sooooo goooood, graet") == ["so", "good", "?", "great"]


@given(TEXTS)
def test_words_lie_in_order_inside_their_own_texts(texts):
    words = READER.read(texts)
    owners = np.repeat(np.arange(len(texts)), words.counts)
    assert len(owners) == len(words.starts) and (words.starts < words.ends).all()
    assert (words.ends[:-1] <= words.starts[1:]).all() and (words.origins[owners] <= words.starts).all()
    assert (words.ends <= words.origins[owners] + np.array([len(text) for text in texts], int)[owners]).all()
    assert words.spell() == [word for text in texts for word in READER.read([text]).spell()]


BITS = "do DO Can not nt ca wo ooo O Mr xD www gonna . ! , … 😂 ❤ ✓ ♀ 🏽 \ufe0f \u200d ' 3 : é".split()  # noqa: SIM905


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(BITS), min_size=1, max_size=6).map("".join))
@example("CANNOT")
@example("soOOoo")
@example("so🤦🏽\u200d♀\ufe0fnot,dont")
def test_the_short_cuts_for_plain_words_give_what_the_tokeniser_gives(chunk):
    assert READER[chunk] == READER._pack(chunk)


@pytest.mark.parametrize(
    "markup",
    ["<p>{}</p>", '<div class="a b">{}<br/></div>', "“{}”", "'{}'", "**{}**", "> {}", "[b]{}[/b]", "_{}_", "{}\\n"],
)
@pytest.mark.parametrize("text", ["So good, don't stop!", "not great.", "not great"])
def test_markup_quotes_and_the_last_stop_are_no_words(markup, text):
    plain, marked = READER.read([text.rstrip(".")]), READER.read([markup.format(text)])
    assert marked.spell() == plain.spell() and (marked.pieces == plain.pieces).all()


def test_a_long_text_is_cut_at_the_ends_of_sentences():
    windows = Windows.of(READER.read(["a b c d e f g h i . " * 10, "", "x " * 100, "so"]), by_pieces=False)
    assert windows.lengths.tolist() == [40, 40, 19, WINDOW_WORDS, WINDOW_WORDS, 4, 1]
    assert windows.owners.tolist() == [0, 0, 0, 2, 2, 2, 3]


@given(st.lists(st.integers(0, 120), min_size=1, max_size=30))
def test_packing_places_every_word_once_and_parts_the_windows(lengths):
    windows = Windows.of(READER.read(["so " * length for length in lengths]), by_pieces=False)
    groups, words = windows.pack(3, 72), np.arange(sum(lengths))
    rows = np.concatenate([group.cells for group in groups])
    runs = [list(run) for row in rows for real, run in itertools.groupby(row, lambda cell: cell >= 0) if real]
    assert sorted(runs) == [list(words[a : a + n]) for a, n in zip(windows.first, windows.lengths, strict=True)]
    places, results = Places(groups, len(words)), [group.cells.T for group in groups]
    assert places.unpad(*results).tolist() == words.tolist()
    assert places.pick(results, words[::-3]).tolist() == words[::-3].tolist()


def test_what_may_be_a_key_phrase():
    words = READER.read(["it isn't very good , not ? :)"])
    spelled, mask = words.spell(), np.asarray(showable(words.roles[:, None], 4))[..., 0]
    found = {" ".join(spelled[first : first + extra + 1]) for first, extra in np.argwhere(mask) if first + extra < 9}
    assert found == {"is n't very good", ":)"}
    assert words.roles[2] & roles.CLITIC


@pytest.mark.parametrize("name", ["words", "random", "table", "candidates"])
def test_an_imposed_segmenter_leaves_a_way_through_every_window(name):
    windows = Windows.of(
        READER.read(["that is not bad at all, I don't #love it", "", "thank you so much " * 30]), False
    )
    mask, counts = SEGMENTERS[name](windows, 3), []
    for first, length in zip(windows.first, windows.lengths, strict=True):
        ways = [1] + [0] * length
        for start, extra in itertools.product(range(length), range(3)):
            if mask[first + start, extra]:
                ways[start + extra + 1] += ways[start]
        counts.append(ways[-1])
    assert min(counts) == 1 and (max(counts) > 1) == (name == "candidates")
    assert mask[:, 1:].any() == (name != "words")


def test_padding_a_batch_does_not_copy_the_corpus():
    windows = Windows.of(WordReader(Vocabulary(None, KNOWN, mends=True)).read(["so good ever"] * 50_000), False)
    group = windows.group(np.arange(4), 4, 8)
    tracemalloc.start()
    padded = windows.pad(group, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert padded.real.sum(axis=0).tolist() == [3] * 4 and peak < windows.words.pieces.nbytes / 20
