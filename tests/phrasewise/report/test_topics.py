import pytest

import phrasewise


@pytest.fixture
def topics(scripted):
    def find(*marked, side="complaints"):
        found = phrasewise.report([scripted.write(text) for text in marked]).to_dict()
        return {topic["topic"]: topic["count"] for topic in found[side]}

    return find


def test_spellings_and_inflections_are_one_topic_counted_by_rows(topics):
    words = ["battery", "battery", "Battery", "batteries", "battery's", "baterry", "#battery", "BATTERY"]
    rows = [f"- {number}: the {{{word}}} is [-awful]" for number, word in enumerate(words)]
    assert topics(*rows, "- The {battery} is [-bad], the {battery} is [-poor]") == {"battery": 9}


@pytest.mark.parametrize(
    "words", [("colour", "color"), ("wifi", "wi-fi"), ("website", "web site"), ("dvd", "DVDs"), ("login", "log in")]
)
def test_two_ways_to_write_a_word_are_merged(topics, words):
    assert topics(*(f"- {n} The {{{words[n // 2]}}} is [-awful]" for n in range(3))) == {words[0]: 3}


def test_a_compound_stays_whole_and_takes_in_its_short_form(topics):
    assert topics(
        "- Your {customer service} is [-awful]",
        "- The customer {service} was [-rude]",
        "- [-Terrible] customer service",
        "- The {service} is [-poor]",
        "- My {battery life} is [-poor]",
        "- The {battery life} is [-bad]",
        "- This {battery} is [-bad]",
    ) == {"customer service": 4, "battery life": 3}


def test_a_topic_is_never_a_mark_a_pronoun_a_handle_a_time_or_an_opinion(topics):
    targets = ["?", "it", "you guys", "@AcmeHelp", "Acme", "today", "3 hours", "worst", "http://a.example/soup", "😡"]
    assert topics(*(f"- @AcmeHelp so {{{target}}} is [-the worst]!" for target in targets)) == {}


def test_without_a_target_the_text_supplies_the_topic(topics):
    assert topics(
        "- The soup was fine but the bread was [-stale]",
        "- [-No refund] yet",
        "- @Acme 2 hours on hold. [-Ridiculous].",
        "- Still on hold",
    ) == {"hold": 2, "bread": 1, "refund": 1}


def test_an_event_is_a_topic_and_is_named_for_what_it_happens_to(topics):
    assert topics(
        "- My {order} was [-cancelled]",
        "- You [-canceled] my order",
        "- [-Cancelled] again!",
        "- My {order} is [-wrong]",
        "- The {order} was [-a mess]",
        "- [-Delayed] for 3 hours",
        "- Another [-delay], thanks",
    ) == {"order": 4, "order cancelled": 3, "delayed": 2}


def test_a_thing_of_which_one_thing_is_said_is_listed_once(topics):
    assert topics(*(f"- My {{parcel}} was [-lost] {n}" for n in range(4))) == {"parcel lost": 4}


def test_sarcasm_is_no_praise_but_a_weighed_verdict_is(topics):
    rows = ["- The {update} is just [+great], thanks", "- The {soup} was [+tasty] but the {bread} was [-stale]"]
    assert topics(*rows, side="praise") == {"soup": 1}
    assert topics(*rows) == {"update": 1, "bread": 1}


def test_quotes_mark_their_phrase_and_give_their_row(scripted):
    texts = ["", *map(scripted.write, ["- 😀 The {soup} was [-cold]", "- {Soup} [-cold] too", "- {Soup}: [-bland]"])]
    [soup] = phrasewise.report(texts).to_dict()["complaints"]
    assert soup["phrases"] == ["cold", "bland"]
    quoted = {(each["row"], each["text"], each["text"][each["start"] : each["end"]]) for each in soup["examples"]}
    assert quoted == {(2, texts[1], "cold"), (3, texts[2], "cold"), (4, texts[3], "bland")}


def test_a_pleased_text_complains_only_of_what_it_names(topics):
    assert topics("+ [+Great] [-prices] here", "+ The {soup} was [+superb], the {bread} a bit [-dry]") == {"bread": 1}


def test_an_event_stands_alone_if_its_thing_is_no_complaint_itself(topics):
    rows = [f"- The {{cook}} is [-rude]. My oven exploded {n}" for n in range(3)]
    assert topics(*rows, *(f"- It [-exploded] {n}" for n in range(3))) == {"exploded": 6, "cook": 3}


def test_an_event_that_only_comes_with_another_is_not_listed_beside_it(topics):
    assert topics(*(f"- I [-slipped and fell] {n}" for n in range(5)), "- I [-slipped]") == {"slipped": 6}
