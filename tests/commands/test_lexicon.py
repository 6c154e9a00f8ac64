import pytest

from phrasewise_core.resources.lexicon import read_lexicon

ROWS = ["a tasty soup\tpositive"] * 8 + ["a cold soup\tnegative"] * 8 + ["rare\tnegative"]


@pytest.fixture
def learn(run, tmp_path):
    def scores(lines, *flags):
        (tmp_path / "in.txt").write_text("\n".join(lines) + "\n")
        done = run("pesn", "lexicon", f"--input={tmp_path}/in.txt", f"--output={tmp_path}/out.tsv", *flags)
        assert done.returncode == 0, done.stderr
        return {entry.phrase: entry.score for entry in read_lexicon(tmp_path / "out.tsv")}

    return scores


def test_pesn_learns_the_polarity_of_frequent_ngrams_from_labels(learn):
    found = learn(["text\tlabel", *ROWS], "--input_format=tsv")
    assert found["tasty"] > 1 and found["a tasty soup"] > 1 and found["cold soup"] < -1
    assert abs(found["soup"]) < 0.5 and "rare" not in found
    pairs = learn(["text\tlabel", *ROWS], "--input_format=tsv", "--min_words=2", "--max_words=2")
    assert set(pairs) == {"a tasty", "tasty soup", "a cold", "cold soup"}


def test_pesn_learns_from_the_users_own_seeds_where_there_are_no_labels(learn, tmp_path):
    (tmp_path / "seeds.tsv").write_text("#yum\t1\n#yuck\t-1\n")
    found = learn(["a tasty soup #yum", "a cold soup #yuck"] * 8, f"--seeds={tmp_path}/seeds.tsv")
    assert found["tasty"] > 1 and found["cold"] < -1


@pytest.mark.parametrize("name", ["jsc", "pesn"])
def test_a_lexicon_is_not_written_under_another_formats_name(run, tmp_path, name):
    done = run(name, "lexicon", f"--output={tmp_path}/out.xlsx", *["--input=sample"] * (name == "pesn"))
    assert done.returncode == 2 and ".tsv" in done.stderr
