import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasewise_core.text.token_arrays import Texts
from phrasewise_core.text.tokens import normalise, split_sentences, tokenise

PIECES = [
    "not",
    "don’t",
    " ",
    "\n",
    "&amp;",
    "&#x27;",
    "&#1;",
    "\\u002c",
    "\\ud83d",
    ":)",
    "<3",
    "@a",
    "#b",
    "http://x.y",
]
PIECES += ["`", "1.5", "'s", "👍🏽", "\u200d", "...", "É", "\x00", "\xa0", "\x85", "&nbsp;", "-", '"', "İ"]
TEXTS = st.one_of(st.text(max_size=40), st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
STYLES = ["tweet", "treebank"]


def words(text, style):
    return [normalise(token.text) for token in tokenise(text, style)]


@pytest.mark.parametrize("style", STYLES)
class TestFieldCases:
    @pytest.mark.parametrize(
        ("odd", "plain"),
        [("I don’t love it", "I don't love it"), ("so good &amp; cheap", "so good & cheap"), ("a\\u002c b", "a, b")],
    )
    def test_spellings_agree(self, style, odd, plain):
        assert words(odd, style) == words(plain, style)

    def test_a_colon_before_a_word_is_no_emoticon(self, style):
        assert words("update:pretty good", style) == ["update", ":", "pretty", "good"]

    def test_numbers_stay_whole(self, style):
        assert words("55501234567 120 - 1100", style) == ["55501234567", "120", "-", "1100"]

    @pytest.mark.parametrize("symbol", ["🇫🇷", "👨‍👩‍👧", "👍🏽", "<3", ">:("])
    def test_a_symbol_is_one_token(self, style, symbol):
        text = f"so {symbol} yes"
        assert [text[token.start : token.end] for token in tokenise(text, style)] == ["so", symbol, "yes"]


@given(TEXTS, st.sampled_from(STYLES))
def test_offsets_rise_and_tokens_hold_no_space(text, style):
    end = 0
    for token in tokenise(text, style):
        assert end <= token.start < token.end <= len(text)
        assert normalise(token.text)
        assert not any(character.isspace() for character in token.text + text[token.start : token.end])
        end = token.end


@given(st.lists(TEXTS, max_size=4), st.sampled_from(STYLES))
def test_the_batch_tokeniser_equals_the_plain_one(texts, style):
    assert Texts.tokenise(texts, style).spell() == [" ".join(words(text, style)) for text in texts]


def test_clitics_and_sentences():
    text = 'Dr. Who isn\'t bad. "Really?" she asked. Yes!'
    found = [" ".join(token.text for token in each) for each in split_sentences(text, tokenise(text, "treebank"))]
    assert found == ["Dr. Who is n't bad .", '" Really ? " she asked .', "Yes !"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("plain", ["I don't love it", "do n't go", "it 's the 80's", "so sad :'(", "CAN'T"])
@pytest.mark.parametrize("mark", "`´’")
def test_any_apostrophe_reads_as_the_plain_one(style, plain, mark):
    assert tokenise(plain.replace("'", mark), style) == tokenise(plain, style)
    assert Texts.tokenise([plain.replace("'", mark)], style).spell() == [" ".join(words(plain, style))]


def test_backticks_still_open_a_quotation():
    assert [token.text for token in tokenise("``so `so' good''", "treebank")] == [
        "``",
        "so",
        "`",
        "so",
        "'",
        "good",
        "''",
    ]


@given(TEXTS, st.sampled_from(STYLES))
def test_offsets_point_at_each_token_s_own_characters(text, style):
    text = text.translate(dict.fromkeys(map(ord, "&\\`’‘ʼ´“”„")))  # Escapes and quotes are rewritten on purpose.
    tokens = tokenise(text, style)
    assert [text[token.start : token.end] for token in tokens] == [token.text for token in tokens]
    assert sum(map(str.isalpha, text)) == sum(map(str.isalpha, "".join(token.text for token in tokens)))
