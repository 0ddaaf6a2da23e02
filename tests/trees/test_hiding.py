from itertools import combinations

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.trees import hiding
from ppdm_duck.trees.conditions import parse_rule
from tests.trees.examples import make_loans_table, make_noisy_table
from tests.trees.recipient import fit_sklearn_tree

LOANS = make_loans_table()
SECRET = "region = north, home = rent => refused"
IS_SECRET = (pl.col("region") == "north") & (pl.col("home") == "rent")
parametrize_methods = pytest.mark.parametrize("method", ["blank", "rdtca", "rgdtca"])


def hide_loans(rows=LOANS, secrets=SECRET, **options):
    return ppdm.trees.hide(rows, secrets, **{"target": "loan", "max_confidence": 0.5} | options)


@parametrize_methods
@pytest.mark.parametrize("null_encoding", ["category", "missing"])
def test_scikit_learn_learns_only_non_sensitive_rules(method, null_encoding):
    secret, other_rows = LOANS.filter(IS_SECRET), LOANS.filter(~IS_SECRET)
    assert (fit_sklearn_tree(LOANS, LOANS, "loan", null_encoding)(secret) == "refused").all()
    predict = fit_sklearn_tree(hide_loans(method=method).data, LOANS, "loan", null_encoding)
    assert (predict(secret) == "refused").mean() <= 0.5
    assert (predict(other_rows) == other_rows["loan"].to_numpy()).mean() > 0.9


@pytest.mark.parametrize("null_encoding", ["category", "missing"])
def test_null_pattern_does_not_predict_class(null_encoding):
    def get_refusal_rate(release):
        """Return the predicted refusal rate of rows with a null and an income above 10."""
        rows_with_nulls = release.filter(
            pl.any_horizontal(pl.all().is_null()), pl.col("income") > 10
        )
        return (
            fit_sklearn_tree(release, LOANS, "loan", null_encoding)(rows_with_nulls) == "refused"
        ).mean()

    assert get_refusal_rate(LOANS.with_columns(home=pl.when(~IS_SECRET).then("home"))) == 1
    assert get_refusal_rate(hide_loans().data) == 0


def test_proxy_columns_are_suppressed():
    rows = LOANS.with_columns(
        area=pl.col("region").str.to_uppercase(), tenure=pl.col("home").str.to_uppercase()
    )
    release = hide_loans(rows).data
    for proxy_conditions in ("area = NORTH, tenure = RENT", "area = NORTH, home = rent"):
        matching_rows = release.filter(
            parse_rule(f"{proxy_conditions} => refused").match_rows(release)
        )
        assert 2 * (matching_rows["loan"] == "refused").sum() <= matching_rows.height


@pytest.mark.parametrize("seed", range(4))
def test_every_null_pattern_satisfies_max_confidence(seed):
    rows, conditions = (
        make_noisy_table(seed, 300),
        {"a": pl.col("a") == "1", "x": pl.col("x") <= 1.5},
    )
    secrets = ["a = 1, x <= 1.5 => 1", "a = 0, b = 0 | 3 => 0"]
    release = hide_loans(rows, secrets, target="y", max_confidence=0.55)
    for size in range(3):
        for null_columns in combinations(conditions, size):
            matching_rows = release.data.filter(
                pl.col(column).is_null() if column in null_columns else conditions[column]
                for column in conditions
            )
            assert (matching_rows["y"] == 1).sum() <= 0.55 * matching_rows.height
    assert release.audit.secrets["before"].min() > 0.55
    assert release.audit.secrets.select("counted", "learned").to_numpy().max() <= 0.55 + 1e-9


def test_suppression_only_sets_cells_to_null():
    release = hide_loans()
    assert release.data.schema == LOANS.schema
    assert release.data["loan"].sort().equals(LOANS["loan"].sort())
    assert release.data.drop_nulls().join(LOANS, on=LOANS.columns, how="anti").is_empty()
    assert release.audit.blanks == sum(release.data.null_count().row(0)) <= 4 * 120


def test_already_hidden_secret_causes_no_edits():
    audit = hide_loans(secrets="job = nurse => refused").audit
    assert (audit.blanks, audit.lost.height, audit.ghosts.height) == (0, 0, 0)
    assert audit.accuracy_kept == 1


@parametrize_methods
def test_release_is_independent_of_row_order(method):
    shuffled = LOANS.sample(fraction=1, shuffle=True, seed=0)
    assert hide_loans(shuffled, method=method).data.equals(hide_loans(method=method).data)


def test_audit_matches_refitted_tree():
    rows = make_noisy_table(1, 400)
    release = hide_loans(rows, "a = 0, b = 0 => 0", target="y", method="rdtca")
    tree = ppdm.trees.fit(release.data, target="y")
    predicted = tree.predict(rows)
    other_rows = predicted.filter(~parse_rule("a = 0, b = 0 => 0").match_rows(rows))
    assert release.audit.accuracy_after == pytest.approx(
        (other_rows["prediction"] == other_rows["y"]).mean()
    )
    ghosts = [
        text
        for text, label in tree.rules().select("rule", "label").rows()
        if len(matching_rows := rows["y"].filter(parse_rule(text).match_rows(rows)))
        > 2 * (matching_rows == label).sum()
    ]
    assert ghosts
    assert set(ghosts) <= set(release.audit.ghosts["rule"])


def test_audit_reports_lost_rule_inside_secret():
    rows = LOANS.with_columns(
        loan=pl.when(IS_SECRET & (pl.col("job") == "nurse"))
        .then(pl.lit("review"))
        .otherwise("loan")
    )
    lost = hide_loans(rows, max_confidence=0.25).audit.lost
    assert set(lost["label"]) == {"review"}


def test_hide_accepts_rule_tables_and_files(tmp_path):
    rules = ppdm.trees.fit(LOANS, target="loan").rules()
    secrets = rules.filter(pl.col("label") == "refused", pl.col("rule").str.contains("north"))
    secrets.write_csv(tmp_path / "secrets.csv")
    for secrets_input in (
        secrets,
        secrets.to_pandas(),
        secrets["rule"],
        str(tmp_path / "secrets.csv"),
    ):
        assert hide_loans(secrets=secrets_input).audit.secrets["secret"].equals(secrets["rule"])


@parametrize_methods
def test_release_keeps_input_type_and_omits_ignored_columns(method):
    rows = LOANS.with_row_index("id").cast({"region": pl.Categorical}).to_pandas()
    release = hide_loans(rows, "income <= 10 => refused", method=method, ignore="id")
    assert type(release.data) is type(rows)
    assert list(release.data.columns) == LOANS.columns
    assert "income" not in repr(release)


def test_work_limit_is_checked_before_editing(monkeypatch):
    monkeypatch.setattr(hiding, "MAX_RULES_TIMES_ROWS", LOANS.height - 1)
    monkeypatch.setattr(hiding, "suppress_rule", None)
    with pytest.raises(ppdm.TooLargeError, match="too many to hide in 1,440 rows"):
        hide_loans()


def test_hide_raises_recount_error_if_verification_fails(monkeypatch):
    monkeypatch.setattr(hiding, "suppress_rule", lambda release, *_: release)
    with pytest.raises(ppdm.RecountError, match="nothing was released"):
        hide_loans()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_confidence": None}, "max_confidence is required"),
        ({"max_confidence": 50}, "fraction from 0 to 1"),
        ({"max_confidence": 0.1}, "at least the base rate"),
        ({"seed": 1}, "Omit seed"),
        ({"max_confidence": None, "seed": 1}, "max_confidence is required.*Omit seed"),
        ({"secrets": []}, "secrets is empty"),
        ({"secrets": "region north"}, "malformed"),
        ({"secrets": "region = north, income > north => refused"}, "malformed"),
        ({"secrets": "regoin = north => refused"}, "Secret 1 tests .* in condition 1"),
        ({"secrets": "region = north | suoth => refused"}, "a value that no row has"),
        ({"secrets": "region > 3 => refused"}, "non-numeric column"),
        ({"secrets": "region = north => refsued"}, "a class that no row has"),
        ({"secrets": "region = north, income > 500 => refused"}, "no row matches"),
    ],
)
def test_errors_do_not_reveal_secret(options, message):
    with pytest.raises(ppdm.PpdmError, match=message) as raised:
        hide_loans(**options)
    assert "north" not in str(raised.value)


def test_original_nulls_do_not_count_toward_hiding():
    """If only north were suppressed, the excess refusals among nulls would be attributed to it."""
    unknown = LOANS.filter(pl.col("region") != "north").with_columns(region=pl.lit(None, pl.String))
    renters = hide_loans(pl.concat([LOANS, unknown])).data.filter(home="rent")
    assert set(renters["region"].drop_nulls()) != {"south", "east", "west"}
