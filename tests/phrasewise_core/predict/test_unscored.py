from pathlib import Path

import pytest

from phrasewise_core.predict.language import is_foreign, language_of
from phrasewise_core.predict.unscored import find_reasons

FOREIGN = [
    line.split("\t")[1] for line in Path(__file__).with_name("other_languages.txt").read_text("utf-8").splitlines()
]
ENGLISH = """omg dis app iz sooo laggy smh 😭😭|ngl kinda mid tbh fr fr|@ana_b @jo99 lmaooo 💀 #fail https://t.co/x1Yz
|Crème brûlée, jalapeño nachos, café: yum|Pasta carbonara, tiramisu, gelato: superb|¯\\_(ツ)_/¯ meh|👍👍👍|:)
|Los Angeles to Las Vegas via San Diego|awsome qualty recomend|𝐁𝐞𝐬𝐭 𝐝𝐚𝐲 𝐞𝐯𝐞𝐫|Doesnâ€™t charge, wonâ€™t boot|10/10
|SANDISK SDXC UHS CARD FAILED|Nguyễn was rude|Overpriced, flimsy, squeaky, unwearable, itchy|<p>Comfy</p>|-_-|!!!"""
ANSWERS = """No complaints|Nothing works|No problems at all|Nothing to complain about|Nothing special|Not at all|Thanks
|None of it worked|No response from support|Never again|Not good|No more|No 😡|Nothing much to like|More|Missing|Empty
|Sorry|No, really bad|No no no|Not here|Nothing new|No recommendations were followed"""
NO_ANSWERS = """None|none.|NOTHING|No comment|no comments!|N/A|n/a|NA|n.a.|N / A|#N/A|<NA>|NULL|nil|NaN|-|--|—|...|?|x
|No|Nope|Not applicable|Nothing to add|nothing else, thanks|No, thank you|None at this time|Nothing comes to mind
|(blank)|I don’t know|Not sure|I have no further comments|Not that I can think of|I can't think of anything right now
|idk|[deleted]|Prefer not to say|No suggestions|<p>None</p>|"None"|Nothing in particular|No response|Not really
|Not that I'm aware of|Nothing I would like to add|None as of yet|See above|(empty)|\\N|#REF!|Ｎ／Ａ|…"""


def cells(listing):
    return listing.replace("\n", "").split("|")


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["", "  \n", "\u00a0\u200b", "\x00", "<p><br></p>", "&nbsp;", " " * 60_000], "blank"),
        (cells(NO_ANSWERS), "no_answer"),
        (["good " * 10_001], "too_long"),
        (["Très bon produit", "muy malo", "很好", "Ужасно"], "not_english"),
        ([*cells(ANSWERS), *cells(ENGLISH), "good " * 10_000, "\ud83d"], None),
    ],
)
def test_each_kind_of_row_gets_its_reason(texts, reason):
    reasons = find_reasons(texts, "en")
    assert [text for row, text in enumerate(texts) if reasons.get(row) != reason] == []


def test_nine_in_ten_foreign_texts_are_told():
    assert sum(map(is_foreign, FOREIGN)) >= 0.9 * len(FOREIGN)


def test_only_a_model_that_learned_from_english_alone_refuses_other_languages():
    assert language_of(cells(ENGLISH)) == "en"
    assert language_of(cells(ENGLISH) + FOREIGN[:5]) is None
    assert find_reasons(FOREIGN, None) == {}
