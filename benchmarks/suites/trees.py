"""Decision trees compared with scikit-learn, and the side effects of hiding a rule."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import ppdm_duck as ppdm
from benchmarks.comparison import TIMING_NOTE
from benchmarks.report import Metric, Row, Table
from benchmarks.settings import Settings
from benchmarks.timing import PPDM_EXECUTABLE, time_call, time_process
from ppdm_duck.trees.conditions import parse_rule
from ppdm_duck.trees.tables import read_labeled_rows
from tests.trees.recipient import encode_one_hot, fit_sklearn_tree

# Each file's target column, and the class of the rule to hide.
DATASETS = {
    "car.csv": ("class", "acc"),
    "nursery.csv": ("class", "priority"),
    "mushrooms.csv": ("type", "p"),
    "iris.csv": ("class", "Iris-versicolor"),
    "adult.data": ("column15", ">50K"),
}
MAX_CONFIDENCE = 0.6
TRAINING_ROW_COUNT = 1_000_000
POINTS_TEMPLATE = "{:+.1f}"


def run_suite(settings: Settings) -> Iterator[Table]:
    tables = {
        name: read_labeled_rows(settings.data_directory / name, DATASETS[name][0])[0]
        for name in DATASETS
    }
    yield measure_accuracy(tables)
    yield measure_hiding(tables)
    yield measure_other_learners(tables)
    large_tables = {
        "nursery, resampled": tables["nursery.csv"].sample(
            TRAINING_ROW_COUNT + 50_000, with_replacement=True, seed=0
        ),
        "10 columns of 5 values, 10% noise": _generate_noisy_table(TRAINING_ROW_COUNT + 50_000),
    }
    note = (
        "A million categorical rows in a Polars frame. scikit-learn's time includes one-hot "
        "encoding by Polars. The accuracy difference is in percentage points, on 50,000 test "
        f"rows. {TIMING_NOTE}"
    )
    yield Table(
        "Fitting a tree", note, [_compare_with_sklearn(*case) for case in large_tables.items()]
    )
    rows = [row for row_count in (3_000, 30_000) for row in _time_calls(settings, row_count)]
    yield Table("Each call on trees", "Seconds, on the noisy table as a CSV file.", rows)


def measure_accuracy(tables: dict[str, pl.DataFrame]) -> Table:
    table = Table("Accuracy of trees", "Percent, over the same ten folds, with default settings.")
    for name, rows in tables.items():
        target, ppdm_score, sklearn_score = DATASETS[name][0], 0, 0
        for train, test in _split_folds(rows, 10):
            expected = test[target].to_numpy()
            ppdm_score += (_fit_predictor(train, target)(test) == expected).sum()
            sklearn_score += (fit_sklearn_tree(train, rows, target)(test) == expected).sum()
        ppdm_score, sklearn_score = (
            100 * ppdm_score / rows.height,
            100 * sklearn_score / rows.height,
        )
        accuracy_difference = Metric(
            ppdm_score - sklearn_score, min_target=-2, template=POINTS_TEMPLATE
        )
        table.rows.append(
            {
                "Data": name,
                "ppdm": f"{ppdm_score:.1f}",
                "scikit-learn": f"{sklearn_score:.1f}",
                "Accuracy difference": accuracy_difference,
            }
        )
    return table


def measure_hiding(tables: dict[str, pl.DataFrame]) -> Table:
    note = (
        f"A class's largest rule with several conditions, hidden to {MAX_CONFIDENCE} in four "
        "fifths of the rows. Accuracy is on the other fifth, outside the secret. The last columns "
        "are the share of the secret's rows to which scikit-learn's tree gives its class."
    )
    table = Table("Hiding a classification rule", note)
    for name, rows in tables.items():
        (target, label), (train, test) = DATASETS[name], next(_split_folds(rows, 5))
        rules = ppdm.trees.fit(train, target=target).rules()
        candidates = rules.filter(pl.col("label") == label, pl.col("rule").str.contains(", "))
        secret = candidates.sort("count", "rule")["rule"][-1]
        secret_rows = rows.filter(parse_rule(secret).match_rows(rows))
        other_test_rows = test.filter(~parse_rule(secret).match_rows(test))
        for method in ("none", "blank", "rdtca", "rgdtca"):
            sanitized, side_effects = train, {}
            if method != "none":
                release = ppdm.trees.hide(
                    train, secret, target=target, max_confidence=MAX_CONFIDENCE, method=method
                )
                sanitized, audit = release.data, release.audit
                suppressed_fraction = audit.blanks / train.height / (train.width - 1)
                side_effects = {
                    "Blanked": f"{suppressed_fraction:.1%}",
                    "Lost": audit.lost.height,
                    "Ghosts": audit.ghosts.height,
                }
            is_correct = (
                _fit_predictor(sanitized, target)(other_test_rows)
                == other_test_rows[target].to_numpy()
            )
            recovery_rates = {}
            for null_encoding in ("category", "missing"):
                predicted = fit_sklearn_tree(sanitized, rows, target, null_encoding)(secret_rows)
                recovery_rates[f"Blank as {null_encoding}"] = f"{(predicted == label).mean():.0%}"
            table.rows.append(
                {
                    "Data": name,
                    "Method": method,
                    "Accuracy": f"{is_correct.mean():.1%}",
                    **recovery_rates,
                    **side_effects,
                }
            )
    return table


def measure_other_learners(tables: dict[str, pl.DataFrame]) -> Table:
    note = (
        "Each of a class's ten largest rules, hidden to 0.5. A cell has the number of rules that "
        "exceed 0.5 in scikit-learn, and the highest mean confidence on a secret's rows."
    )
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    learners = {
        "Tree": (tree, "category"),
        "Tree, blank as missing": (tree, "missing"),
        "Forest": (RandomForestClassifier(20, random_state=0), "category"),
        "Logistic": (LogisticRegression(max_iter=500), "category"),
    }
    table = Table("Learners that hiding does not check", note)
    for name, method in product(["car.csv", "nursery.csv"], ["blank", "rdtca"]):
        rows, (target, label) = tables[name], DATASETS[name]
        rules = ppdm.trees.fit(rows, target=target).rules().filter(label=label)
        confidences = {title: [] for title in learners}
        for secret in rules.sort("count", "rule")["rule"].tail(10):
            sanitized = ppdm.trees.hide(
                rows, secret, target=target, max_confidence=0.5, method=method
            ).data
            secret_rows = rows.filter(parse_rule(secret).match_rows(rows))
            for title, (learner, null_encoding) in learners.items():
                learner.fit(
                    encode_one_hot(sanitized, rows, target, null_encoding),
                    sanitized[target].to_numpy(),
                )
                probabilities = learner.predict_proba(
                    encode_one_hot(secret_rows, rows, target, null_encoding)
                )
                confidences[title].append(
                    probabilities[:, learner.classes_ == label].mean().round(9)
                )
        cells = {
            title: f"{sum(confidence > 0.5 for confidence in values)} ({max(values):.0%})"
            for title, values in confidences.items()
        }
        table.rows.append({"Data": name, "Method": method, **cells})
    return table


def _split_folds(
    rows: pl.DataFrame, fold_count: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    folds = np.random.default_rng(0).permutation(rows.height) % fold_count
    return ((rows.filter(folds != fold), rows.filter(folds == fold)) for fold in range(fold_count))


def _fit_predictor(rows: pl.DataFrame, target: str):
    tree = ppdm.trees.fit(rows, target=target)
    return lambda test_rows: tree.predict(test_rows)["prediction"].to_numpy()


def _generate_noisy_table(row_count: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 5, (row_count, 10))
    labels = (cells[:, 0] + cells[:, 1] * (cells[:, 2] > 1) + (cells[:, 3] == 0)) % 3
    labels = np.where(rng.random(row_count) < 0.1, rng.integers(0, 3, row_count), labels)
    rows = pl.DataFrame(np.column_stack([cells, labels]), schema=[*"abcdefghij", "class"])
    return rows.select(("v" + pl.all().cast(pl.String)).name.keep())


def _compare_with_sklearn(title: str, all_rows: pl.DataFrame) -> Row:
    rows, test_rows = all_rows[:TRAINING_ROW_COUNT], all_rows[TRAINING_ROW_COUNT:]
    classes = pl.Enum(all_rows["class"].unique().sort())

    def encode_labels(table: pl.DataFrame) -> np.ndarray:
        return table["class"].cast(classes).to_physical().to_numpy()

    sklearn_tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    ppdm_seconds, tree = time_call(partial(ppdm.trees.fit, rows, target="class"), min_runs=2)
    sklearn_seconds, _ = time_call(
        lambda: sklearn_tree.fit(_encode_one_hot(rows), encode_labels(rows))
    )
    is_correct = tree.predict(test_rows)["prediction"] == test_rows["class"]
    accuracy_difference = Metric(
        100
        * (
            is_correct.mean()
            - sklearn_tree.score(_encode_one_hot(test_rows), encode_labels(test_rows))
        ),
        min_target=-2,
        template=POINTS_TEMPLATE,
    )
    speedup = Metric(sklearn_seconds / ppdm_seconds, min_target=2)
    times = {"ppdm": ppdm_seconds, "scikit-learn": sklearn_seconds}
    return {"Case": title, "Speed-up": speedup, **times, "Accuracy difference": accuracy_difference}


def _encode_one_hot(rows: pl.DataFrame) -> np.ndarray:
    return rows.drop("class").to_dummies().to_numpy().astype(np.float32)


def _time_calls(settings: Settings, row_count: int) -> Iterator[Row]:
    directory, trees, secret = (
        settings.scratch_directory,
        ppdm.trees,
        "a = v0, c = v0, d = v1 => v0",
    )
    _generate_noisy_table(row_count).write_csv(file := directory / "classes.csv")
    tree = trees.fit(file, target="class")
    tree.save(directory / "tree.json")
    input_arguments, output_flags = [file, "--target=class"], ["--out=out.csv", "--force"]
    hide = partial(trees.hide, file, secret, target="class", max_confidence=0.6)
    hide_arguments = [
        "hide",
        *input_arguments,
        f"--secret={secret}",
        "--max-confidence=0.6",
        *output_flags,
    ]
    for title, call, command in [
        ("fit", partial(trees.fit, file, target="class"), ["fit", *input_arguments]),
        ("predict", partial(tree.predict, file), ["predict", "tree.json", file, "--out=out.csv"]),
        ("rules", tree.rules, ["rules", "tree.json"]),
        ("sql", tree.sql, ["sql", "tree.json"]),
        ("plot", tree.plot, ["show", "tree.json", "--picture=tree.png"]),
        ("hide, blank", hide, hide_arguments),
        ("hide, rgdtca", partial(hide, method="rgdtca"), [*hide_arguments, "--method=rgdtca"]),
        (
            "sample",
            partial(trees.sample, file, target="class", error=0.3),
            ["sample", *input_arguments, "--error=0.3", *output_flags],
        ),
    ]:
        command_seconds = time_process([PPDM_EXECUTABLE, "tree", *command], directory, runs=1)
        yield {
            "Call": title,
            "Rows": row_count,
            "Python": time_call(call)[0],
            "Command line": command_seconds,
        }
