"""A recipient who fits scikit-learn's tree to a release."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier


def encode_one_hot(rows, original, target, null_encoding):
    """One-hot encode `rows`. `null_encoding` is "category" (own column) or "missing" (NaN)."""
    columns = []
    for original_column in original.drop(target):
        cells = rows[original_column.name]
        if original_column.dtype.is_numeric():
            features = [cells.fill_null(original_column.min() - 1).to_numpy()]
        else:
            features = [
                cells.eq_missing(value).to_numpy()
                for value in original_column.drop_nulls().unique().sort()
            ]
        is_null = cells.is_null().to_numpy()
        if null_encoding == "category":
            columns += [*features, is_null]
        else:
            columns += [np.where(is_null, np.nan, feature) for feature in features]
    return np.array(columns, np.float32).T


def fit_sklearn_tree(release, original, target, null_encoding="category", **options):
    """Fit an entropy tree to `release`, and return its prediction function."""
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0, **options)
    tree.fit(encode_one_hot(release, original, target, null_encoding), release[target].to_numpy())
    return lambda rows: tree.predict(encode_one_hot(rows, original, target, null_encoding))
