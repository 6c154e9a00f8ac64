import copy
import multiprocessing
import pickle

import jax
import numpy as np
import pandas
import polars
import pytest

import phrasewise
from phrasewise import UserError
from phrasewise_core.predict import model as base

MIXED = "The food was great but the service was awful."
TEXTS = [MIXED, None, "No comment", "La comida llegó fría y muy tarde.", "good " * 10_001, "What a wonderful stay!"]
REASONS = [None, "blank", "no_answer", "not_english", "too_long", None]
ADDED = [
    "predicted_label",
    "p_negative",
    "p_neutral",
    "p_positive",
    "positive_phrases",
    "negative_phrases",
    "polarity",
    "mixed",
    "reason",
]


@pytest.fixture(scope="module")
def model():
    return phrasewise.load()


@pytest.mark.parametrize("name", ["english", "jsc-english", "pesn-english"])
def test_unscored_rows_keep_their_place_and_a_used_model_pickles(name):
    model = phrasewise.load(name)
    results = model.predict(TEXTS)
    assert [result.reason for result in results] == REASONS
    assert [result.text for result in results] == [text or "" for text in TEXTS]
    for result in results[1:-1]:
        assert (result.label, set(result.probabilities.values()), result.polarity) == ("unscored", {0}, 0)
        assert (result.key_phrases, result.phrases, result.mixed) == ([], [], False)
    praise = results[-1]
    assert praise.polarity == pytest.approx(
        sum(share * (("positive" in name) - ("negative" in name)) for name, share in praise.probabilities.items())
    )
    assert (results[0].mixed, praise.mixed) == (True, False)
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS) == results == pickle.loads(pickle.dumps(results))
    one = pickle.dumps(model.predict(TEXTS * 100)[0])
    assert len(one) < 10_000 and pickle.loads(one).to_dict()["phrases"]
    assert "awful" in pickle.loads(one).details()._repr_html_()


def test_without_screening_every_text_gets_a_class(model):
    assert next(model.classify(TEXTS[:4])).sum(axis=1) == pytest.approx(1)
    assert [result.reason for result in model.predict(TEXTS[:4], screen=False)] == [None] * 4


def test_any_missing_value_is_blank_and_a_table_is_refused(model):
    for missing in (None, float("nan"), np.float32("nan"), pandas.NA, pandas.NaT):
        assert [result.reason for result in model.predict(missing) + model.predict([missing])] == ["blank"] * 2
    for table in (pandas.DataFrame({"review": ["ok"]}), polars.DataFrame({"review": ["ok"]}), {"review": "ok"}):
        with pytest.raises(phrasewise.UserError, match="predict_frame"):
            model.predict(table)
    with pytest.raises(phrasewise.UserError, match="Text 2.*int"):
        model.predict(["ok", 5])


def test_a_worker_keeps_one_warm_copy_of_a_model(model):
    assert pickle.loads(pickle.dumps(model)) is copy.deepcopy(model) is not model
    corrected = pickle.loads(pickle.dumps(phrasewise.load(phrases={"on hold": "negative"})))
    assert corrected.predict("I was on hold")[0].label == "negative"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_names_spawn(model):
    model.predict("ok")
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(phrasewise.UserError, match="spawn"):
        pool.apply_async(model.predict, ["ok"]).get(60)


def test_batches_come_in_order_on_the_callers_device_and_little_is_read_ahead():
    class Echo(base.Model):
        batch_characters, batch_threads, save = 50, 3, None

        def score_batch(self, texts, explain):
            assert jax.config.jax_default_device == jax.devices()[0]
            return base.Batch(texts, self.labels, np.array([[int(text)] for text in texts], float))

    with jax.default_device(jax.devices()[0]):
        assert [result.probabilities["n"] for result in Echo(("n",)).predict(map(str, range(99)))] == list(range(99))
        numbers = iter(range(999))
        assert next(Echo(("n",)).predict_stream(map(str, numbers))).text == "0" and next(numbers) < 30


def test_a_pandas_frame_keeps_its_index_and_types(model):
    columns = {7: pandas.array(range(6), "Int8"), "reason": pandas.Categorical(list("aabbcc")), "review": TEXTS}
    frame = pandas.DataFrame(columns, index=[5, 5, 3, 2, 1, 0])
    scored = model.predict_frame(frame)
    assert list(frame) == [7, "reason", "review"] and list(scored) == [7, "input_reason", "review", *ADDED]
    pandas.testing.assert_frame_equal(scored.iloc[:, :3].set_axis(frame.columns, axis=1), frame)
    assert scored["predicted_label"].tolist() == [result.label for result in model.predict(frame["review"])]
    assert scored["reason"].fillna("").tolist() == [reason or "" for reason in REASONS]
    for rows in (frame[:0], frame[:1], frame[1:2]):
        assert model.predict_frame(rows, "review").dtypes.equals(scored.dtypes)


def test_a_polars_frame_gets_the_same_columns(model):
    frame = polars.DataFrame({"n": polars.Series(range(6), dtype=polars.UInt8), "review": TEXTS})
    scored = model.predict_frame(frame)
    assert scored.select(frame.columns).equals(frame) and scored.columns[2:] == ADDED
    assert scored["reason"].to_list() == REASONS and scored["mixed"].to_list() == [True] + [False] * 5
    assert model.predict_frame(frame[:0]).schema == model.predict_frame(frame[:1]).schema == scored.schema
    with pytest.raises(phrasewise.UserError, match="collect"):
        model.predict_frame(frame.lazy())


@pytest.mark.parametrize("library", [pandas, polars])
def test_several_columns_give_a_row_for_each_answer(model, library):
    frame = library.DataFrame({"id": [1, 2], "best": ["A lovely view", None], "worst": ["Rude staff", "Awful soup"]})
    scored = model.predict_frame(frame, ["best", "worst"])
    rows = list(zip(scored["id"], scored["question"], scored["predicted_label"], strict=True))
    assert rows == [(1, "best", "positive"), (1, "worst", "negative"), (2, "worst", "negative")]


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_dask_on_two_processes_gives_the_answers_of_one(model, tmp_path):
    import dask.dataframe
    from dask.distributed import Client, LocalCluster

    frame = pandas.DataFrame({"id": range(12), "review": [*TEXTS[:4], MIXED, TEXTS[-1]] * 2})
    dask.dataframe.from_pandas(frame, npartitions=4).to_parquet(tmp_path / "reviews")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.comm.timeouts.tcp": "200s"}),  # A busy machine is slow to import JAX.
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        reviews = dask.dataframe.read_parquet(tmp_path / "reviews")
        scored = reviews.map_partitions(model.predict_frame, text_column="review")
        client.compute(scored.to_parquet(tmp_path / "scored", compute=False)).result(timeout=200)
        assert len(client.nthreads()) == 2
    scored, alone = pandas.read_parquet(tmp_path / "scored").sort_values("id"), model.predict_frame(frame)
    for name in ADDED:
        expected = alone[name].fillna("").tolist()
        assert scored[name].fillna("").tolist() == (
            pytest.approx(expected, abs=1e-5) if alone[name].dtype == float else expected
        )


def test_errors_in_python_name_keywords_where_a_command_s_name_flags(model, run, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"What's good?": ["The view was so nice"], "To fix": ["The lift is too slow"]})
    with pytest.raises(UserError, match=r"""as in text_column="What's good\?", .* text_column=\[".*", 'To fix'\]$"""):
        model.predict_frame(frame)
    with pytest.raises(UserError, match="^`date_order` has no effect without `date_column`"):
        phrasewise.report(frame, date_order="dmy")
    done = run("phrasewise", "report", "--input=a.csv", f"--output={tmp_path}/a.html", "--date_order=dmy")
    assert "--date_order has no effect without --date_column" in done.stderr
