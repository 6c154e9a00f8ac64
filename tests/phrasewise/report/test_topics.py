import pandas as pd
import pytest

import phrasewise
from phrasewise.report.topics.mentions import Mentions


@pytest.fixture
def report(scripted):
    return lambda *marked, **how: phrasewise.report([scripted.write(text) for text in marked], **how).to_dict()


@pytest.fixture
def topics(report):
    def find(*marked, side="complaints", **how):
        return {topic["topic"]: topic["count"] for topic in report(*marked, **how)[side]}

    return find


def faults(*words):
    return [f"- The {{{word}}} was [-awful]" for word in words]


def test_spellings_and_inflections_are_one_topic_counted_by_rows(topics):
    words = ["battery", "battery", "Battery", "batteries", "battery's", "baterry", "#battery", "battery life"]
    assert topics(*faults(*words), "- The {battery} is [-bad], the {battery} is [-poor]") == {"battery": 9}


@pytest.mark.parametrize(
    ("usual", "other"),
    [("colour", "color"), ("wifi", "wi-fi"), ("website", "web site"), ("toilets", "bathrooms"),
     ("wifi", "internet"), ("bugs", "glitches"), ("screen", "display"), ("staff", "employees")],
)  # fmt: skip
def test_synonyms_gather_under_the_commonest_word(report, usual, other):
    first, *others = report(*faults(*[usual] * 5, *[other] * 3, *["soup"] * 4, *["parking"] * 4))["complaints"]
    assert (first["topic"], first["count"], first["also"]) == (usual, 8, [other])
    assert [topic["count"] for topic in others] == [4, 4]


def test_a_topic_is_never_a_mark_a_pronoun_a_name_a_time_or_a_vague_word(topics):
    targets = ["?", "it", "you guys", "@AcmeHelp", "Zorvex", "today", "3 days", "http://a.example/soup", "😡", "lack"]
    assert topics(*faults(*targets, "thing", "experience"), "- [-Lost] again") == {}


def test_a_word_that_the_table_lacks_is_a_topic_of_its_own(topics):
    assert topics(*faults("zorvex", "zorvex", "quillop", "QZX")) == {"zorvex": 2, "quillop": 1, "qzx": 1}


def test_what_is_said_of_two_things_draws_them_together(topics):
    def said(phrase):
        return topics(*[f"- The {{{word}}} was [-{phrase}]" for word in ["service"] * 60 + ["attendant"] * 6])

    assert (said("awful"), said("rude")) == ({"service": 60, "attendant": 6}, {"service": 66})


@pytest.mark.parametrize("thing", ["app", "lounge", "hotel", "kettle"])
def test_the_thing_itself_is_no_topic(report, thing):
    rows = [f"- This {{{thing}}} is [-awful]"] * 4 + faults(
        *[thing] * 6, "price", "price", "it", f"{thing} staff", "staff"
    )
    found = report(*rows, f"+ [+Love] this {thing}", "+ [+Great]")
    assert found["overall"] == {"negative": 11, "positive": 2}
    assert {topic["topic"]: topic["count"] for topic in found["complaints"]} == {"price": 2, "staff": 2}


def test_a_complaint_without_a_target_finds_its_topic(topics):
    rows = [
        "- [-Too expensive]",
        "- This {app} is [-overpriced]",
        "- The {soup} is [-pricey]",
        *faults("price", "price"),
    ]
    rows += ["- [-Keeps crashing]", "- This {app} [-keeps crashing]", "- {It} [-crashes]", "- [-No refund] yet"]
    assert topics(*rows) == {"price": 5, "crashing": 3, "soup": 1, "refund": 1}


def test_without_targets_the_clause_supplies_them(topics):
    rows = ["- The soup was fine but the bread was [-stale]", "- The wifi is fine. [-Awful]", "- [-Rude] waiter"]
    assert topics(*rows) == {"bread": 1, "waiter": 1}


def test_a_phrase_counts_for_each_target_and_a_row_on_one_side_of_a_topic(topics):
    rows = ["- The {towels} and the {pool} were [-awful]", "0 {Pool} [+great], {pool} [+nice], {pool} [-bad]"]
    assert topics(*rows) == {"towels": 1, "pool": 1}
    assert topics(*rows, side="praise") == {"pool": 1}


def test_a_pleased_text_complains_only_of_what_it_plainly_names(topics):
    rows = ["+ [+Great], the {bread} a bit [-dry]", "+ [+Great] and [-crazy] to have it with soup", "+ [-Insane]"]
    assert topics(*rows) == {"bread": 1}
    assert topics(rows[1].replace("+ ", "- ", 1)) == {"soup": 1}


def test_quotes_mark_their_phrase_and_give_their_row(scripted):
    marked = ["- 😀 The {soup} was [-cold]", "- {Soup} [-cold] too", "- {Soup}: [-bland]", "+ Fine, {soup} [-odd]"]
    texts = ["", *map(scripted.write, marked)]
    [soup] = phrasewise.report(texts).to_dict()["complaints"]
    assert (soup["count"], soup["phrases"]) == (4, ["cold", "bland"])
    quoted = {(each["row"], each["text"], each["text"][each["start"] : each["end"]]) for each in soup["examples"]}
    assert quoted == {(2, texts[1], "cold"), (3, texts[2], "cold"), (4, texts[3], "bland")}


NAMED = {"Food & Drink": "meal; coffee", "Our people": ["staff", "waiter"], "Zorvex": "", "Parking": ""}
ROWS = [*faults("breakfast", "tea", "waitress", "employees", "Zorvex", "wifi"), "- [-Awful] {room} and no parking"]
COUNTS = {"Food & Drink": 2, "Our people": 2, "Zorvex": 1, "Parking": 1, "wifi": 1, "room": 1}


def test_a_named_topic_gathers_what_means_it_and_the_others_stay(topics):
    assert topics(*ROWS, topics=NAMED) == COUNTS
    frame = pd.DataFrame({"topic": list(NAMED), "words": ["meal; coffee", "staff;waiter", None, None]})
    assert topics(*ROWS, topics=frame) == COUNTS


@pytest.mark.parametrize(
    "content",
    [
        "topic,words\nFood & Drink,meal;coffee\nOur people,staff;waiter\nZorvex,\nParking\n",
        '\ufeffWords;Topic\r\n"meal; coffee";Food & Drink\r\n\r\n"staff, waiter"; Our people\r\n;Zorvex\r\n;Parking',
        "Topics\n\ntopic\twords\nFood & Drink\tmeal\nfood & drink\tcoffee\nOur people\tstaff;waiter\nZorvex\nParking",
    ],
)
def test_a_file_of_topics_is_read_as_people_type_it(topics, tmp_path, content):
    (tmp_path / "topics.csv").write_text(content, "utf-8")
    assert topics(*ROWS, topics=tmp_path / "topics.csv") == COUNTS


def test_names_alone_serve_and_are_listed_however_rare(topics, tmp_path):
    (tmp_path / "topics.csv").write_text("topic\nPrice\nWiFi\n")
    rows = faults(*[f"zorv{a}{b}{a}x" for a in "aeiouy" for b in "bcdfgh"] * 2, "cost", "internet")
    found = topics(*rows, topics=tmp_path / "topics.csv")
    assert (len(found), found["Price"], found["WiFi"]) == (32, 1, 1)


@pytest.mark.parametrize("link", ["http://url", "https://example.org/menu", "www.example.org/menu?page=soup"])
def test_no_part_of_a_link_is_a_word_around_a_phrase(scripted, link):
    mentions = Mentions(around_all=True)
    mentions.add(scripted.score_batch([scripted.write(f"- {link} bread [-stale] {link} butter")], True))
    assert {word for word in mentions.words if word.strip("_")} == {"bread", "butter"}
