"""Counts the commonest English words, by which the language check knows English.

python -m launch.english_words
"""

import itertools
import re
import textwrap
from collections import Counter
from pathlib import Path

from phrasewise_core.data import corpora, datasets
from phrasewise_core.text import english

WORDS, TWEETS, REVIEWS_PER_DOMAIN = 12_000, 100_000, 5_000
DOMAINS = ("book", "electronics", "fashion", "grocery", "home")


def main() -> None:
    texts = [text for text, _ in itertools.islice(corpora.read_corpus("sentiment140"), TWEETS)]
    for domain in DOMAINS:
        texts += [text for text, _ in datasets.read_stars(f"stars-{domain}")[:REVIEWS_PER_DOMAIN]]
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(set(re.findall(r"\b[a-z]+\b", re.sub(r"[@#&]\w+|http\S+", "", text.lower()))))
    words = sorted(counts, key=lambda word: (-counts[word], word))[:WORDS]
    Path(english.__file__).with_name("frequent_words.txt").write_text(textwrap.fill(" ".join(words), 120) + "\n")


if __name__ == "__main__":
    main()
