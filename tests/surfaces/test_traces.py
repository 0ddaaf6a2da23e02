"""No returned object or written file carries a trace of what was removed from the source."""

import io
import pickle
import random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ppdm_duck as ppdm

# No name is a substring of another. Polars stores those over 12 bytes outside the row.
ITEMS = [f"<a long item name {number:02}>" for number in range(8)] + ["<short 8>", "<short 9>"]
RARE_ITEM = "<an item in one basket>"
SECRETS = [ITEMS[:2], [ITEMS[2], ITEMS[8]], [RARE_ITEM]]


def create_random_baskets(seed, count=120):
    generator = random.Random(seed)
    baskets = [generator.sample(ITEMS, generator.randint(2, 6)) for _ in range(count)]
    baskets[generator.randrange(count)].insert(0, RARE_ITEM)
    return pl.DataFrame({"basket": range(count), "item": baskets})


def convert_to_polars(result):
    if isinstance(result, pl.DataFrame | pl.LazyFrame):
        return result.lazy().collect()
    if isinstance(result, pd.DataFrame):
        return pl.from_pandas(result)
    return pl.from_arrow(result) if isinstance(result, pa.Table) else result.pl()


def serialize_result(result):
    """Return the bytes of each form in which the result's own library can save it."""
    if isinstance(result, pl.LazyFrame):
        result = result.collect(engine="in-memory")
    elif hasattr(result, "to_arrow_table"):
        result = result.to_arrow_table()
    files = {form: io.BytesIO() for form in ("ipc", "parquet", "csv")}
    if isinstance(result, pl.DataFrame):
        result.write_ipc(files["ipc"], compression="uncompressed")
        result.write_parquet(files["parquet"], compression="uncompressed", statistics=False)
        table = result.to_arrow(compat_level=pl.CompatLevel.newest())
    else:
        table = pa.table(result)
        with pa.ipc.new_stream(files["ipc"], table.schema) as writer:
            writer.write_table(table)
        pq.write_table(table, files["parquet"], compression="none", write_statistics=False)
    if not any(map(pa.types.is_nested, table.schema.types)):
        convert_to_polars(result).write_csv(files["csv"])
    forms = {form: file.getvalue() for form, file in files.items()}
    return forms | {"pickle": pickle.dumps(result), "arrow pickle": pickle.dumps(table)}


def assert_no_excess_occurrences(result, forms=None):
    """Assert that no form holds an item more often than the result shows it."""
    rows = convert_to_polars(result)
    text = repr(rows.rows())
    visible = {item: text.count(item) for item in [*ITEMS, RARE_ITEM]}
    for form, content in (forms or serialize_result(result)).items():
        # An Enum's values are also in the schema, which a form repeats a few times.
        schema_count = 5 if "Enum" in str(rows.schema) else 0
        for item, count in visible.items():
            limit = count + schema_count if count else 0
            assert content.count(item.encode()) <= limit, (form, item)


def convert_to_table_type(rows, table_type, connection):
    match table_type:
        case "lazy" | "pandas":
            return rows.lazy() if table_type == "lazy" else rows.to_pandas()
        case "arrow":
            return rows.to_arrow()
        case "arrow views":
            return rows.to_arrow(compat_level=pl.CompatLevel.newest())
        case "relation":
            return connection.from_arrow(rows.to_arrow())
    return rows


@pytest.mark.parametrize("seed", range(36))
def test_release_bytes_hold_no_more_items_than_the_release_shows(seed, connection):
    table_type = ["polars", "lazy", "pandas", "arrow", "arrow views", "relation"][seed % 6]
    layout = ["rows", "lists", "table"][seed // 6 % 3]
    generator = random.Random(seed)
    item_type = generator.choice([pl.Categorical, pl.Enum([RARE_ITEM, *ITEMS])])
    if (
        seed < 18 or table_type == "arrow views"
    ):  # PyArrow cannot write a dictionary of views to Parquet.
        item_type = pl.String
    baskets, secrets, options = create_random_baskets(seed), SECRETS, {}
    if layout == "rows":
        rows = baskets.explode("item").cast({"item": item_type})
    elif layout == "lists":
        rows = baskets.cast({"item": pl.List(item_type)})
    else:
        rows = baskets.select(
            "basket", *(pl.col("item").list.get(i).cast(item_type).alias(f"c{i}") for i in (0, 1))
        )
        secrets, options = [[f"c0={RARE_ITEM}"], [f"c1={ITEMS[0]}"]], {"layout": "table"}
    data = convert_to_table_type(rows, table_type, connection)
    options |= {"min_count": 1, "seed": seed, "method": generator.choice(["search", "swa"])}

    release = ppdm.hide(data, secrets, **options)

    assert RARE_ITEM not in repr(convert_to_polars(release.data).rows())
    assert_no_excess_occurrences(release.data)
    edits = convert_to_polars(release.edits)
    assert_no_excess_occurrences(ppdm.drop(data, edits, layout=options.get("layout")))
    if table_type in ("polars", "lazy"):
        assert_no_excess_occurrences(data.ppdm.hide(secrets, **options))


@pytest.mark.parametrize("item_type", [pl.String, pl.Binary, pl.Categorical])
def test_drop_bytes_equal_those_of_a_source_without_the_deleted_rows(item_type):
    rows = create_random_baskets(0).explode("item").with_columns(note=pl.struct(text="item"))
    rows = rows.cast({"item": item_type})
    edits = rows.select("basket", "item").gather_every(7)
    released = ppdm.drop(rows, edits, keep=["note"])
    from_scratch = pl.DataFrame(released.to_dicts(), schema=released.schema)
    assert released.height == rows.height - edits.height
    expected = serialize_result(ppdm.drop(from_scratch, edits, keep=["note"]))
    assert serialize_result(released) == expected


def test_ledger_runs_and_blocking_leave_no_trace(tmp_path):
    rows = create_random_baskets(1).explode("item")
    options = {"min_count": 12, "ledger": tmp_path / "ledger"}
    for source in (rows.filter(pl.col("basket") < 100), rows):
        release = ppdm.hide(source, SECRETS[:2], **options)
        assert_no_excess_occurrences(release.data)
    rule = ppdm.Rule(ITEMS[:1], ITEMS[1:2])
    blocked = ppdm.hide(rows, [rule], min_count=5, min_confidence=0.2, method="cr")
    assert_no_excess_occurrences(blocked.data)


@pytest.mark.parametrize("item_type", [pl.String, pl.Categorical, pl.Enum([RARE_ITEM, *ITEMS])])
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_drop_expression_leaves_no_trace(item_type, engine):
    baskets = create_random_baskets(2).cast({"item": pl.List(item_type)})
    query = baskets.lazy().select(pl.col("item").ppdm.drop([RARE_ITEM, ITEMS[0]]))
    result = query.collect(engine=engine)
    expected = [[i for i in items if i not in (RARE_ITEM, ITEMS[0])] for _, items in baskets.rows()]
    assert result["item"].to_list() == expected
    assert result.schema == query.collect_schema()
    assert_no_excess_occurrences(result)


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 2}, {"contains": [ITEMS[0]], "max_len": 2}, {"min_len": 4}], ids=str
)
@pytest.mark.parametrize("mine", [ppdm.itemsets, ppdm.rules])
def test_mined_results_hold_no_other_items(mine, options):
    mined = mine(create_random_baskets(3), min_count=4, **options)
    assert mined.height
    assert_no_excess_occurrences(mined)


@pytest.mark.parametrize("item_type", [pl.String, pl.Enum(ITEMS)])
def test_shared_patterns_hold_no_removed_pattern(item_type):
    mined = ppdm.itemsets(create_random_baskets(4), min_count=20)
    mined = pl.DataFrame(mined.to_dicts()).cast({"itemset": pl.List(item_type)})
    shared = ppdm.hide_patterns(mined, [ITEMS[:1]]).patterns
    assert 0 < shared.height < mined.height
    assert_no_excess_occurrences(shared)


@pytest.mark.parametrize("item_type", [pl.String, pl.Enum([RARE_ITEM, *ITEMS])])
def test_sequence_results_leave_no_trace(item_type):
    events = create_random_baskets(5, 40).explode("item").with_row_index("order")
    events = events.rename({"basket": "sequence"}).cast({"item": item_type})
    secrets = [[[RARE_ITEM]], [[ITEMS[0]], [ITEMS[1]]]]
    assert_no_excess_occurrences(ppdm.sequences.hide(events, secrets, min_count=1).data)
    assert_no_excess_occurrences(ppdm.sequences.mine(events, min_count=5))


@pytest.mark.parametrize("values", [ITEMS[:4], [0x11223300 + i for i in range(4)]])
def test_suppressed_tree_table_keeps_no_value_under_a_null(values):
    generator = random.Random(6)
    rows = [
        (value, "yes" if value == values[0] or generator.random() < 0.2 else "no")
        for value in generator.choices(values, k=200)
    ]
    table = pl.DataFrame(rows, ["item", "label"], orient="row")
    options = {"target": "label", "max_confidence": 0.7, "categorical": ["item"]}
    released = ppdm.trees.hide(table, [f'item = "{values[0]}" => yes'], **options).data
    assert values[0] not in released["item"]
    assert_no_excess_occurrences(released)
    encoded = values[0].encode() if isinstance(values[0], str) else values[0].to_bytes(8, "little")
    assert not any(encoded in content for content in serialize_result(released).values())


def test_randomized_rows_do_not_keep_the_source_order_in_their_buffers():
    table = pl.DataFrame({"name": ITEMS[:8], "age": range(8)})
    noisy = ppdm.randomize.numbers(table, bounds={"age": (0, 9)}, epsilon=1, keep=["name"], seed=1)
    assert noisy["name"].to_list() != ITEMS[:8]
    for content in serialize_result(noisy).values():
        assert sorted(ITEMS[:8], key=lambda name: content.index(name.encode())) == [*noisy["name"]]


def test_generated_baskets_leave_no_trace():
    baskets = create_random_baskets(7)
    mined = ppdm.itemsets(baskets, min_count=1, max_len=1).filter(pl.col("count") > 1)
    assert_no_excess_occurrences(ppdm.reconstruct(mined).data)
    noisy = ppdm.randomize.baskets(baskets, items=ITEMS, epsilon=2, unlisted="drop", seed=0)
    assert_no_excess_occurrences(noisy)


def test_unordered_pandas_categories_do_not_show_a_deleted_first_row():
    items = pd.Categorical(["z", "m", "a", "z"], categories=["z", "m", "a"])
    rows = pd.DataFrame({"basket": [1, 1, 2, 2], "item": items}, index=[10, 11, 12, 13])
    edits = pl.DataFrame({"basket": [1], "item": ["z"]})
    released = ppdm.drop(rows, edits)
    expected = pd.DataFrame({"basket": [1, 2, 2], "item": pd.Categorical(["m", "a", "z"])})
    pd.testing.assert_frame_equal(released, expected)
    ordered = ppdm.drop(rows.assign(item=items.as_ordered()), edits)
    assert [*ordered["item"].cat.categories] == ["z", "m", "a"]


def test_deferred_release_cannot_be_serialized():
    plan = create_random_baskets(8).lazy().ppdm.hide(SECRETS, min_count=1)
    with pytest.raises(Exception, match="plan contains the source data"):
        pickle.dumps(plan)


@pytest.mark.parametrize("layout", ["rows", "lists"])
def test_macro_results_and_written_files_leave_no_trace(layout, run, connection, tmp_path):
    baskets = create_random_baskets(9)
    (baskets.explode("item") if layout == "rows" else baskets).write_parquet("source.parquet")
    pl.DataFrame({"itemset": SECRETS}).write_parquet("secrets.parquet")
    query = "from ppdm_hide('source.parquet', 'secrets.parquet', min_count := 1)"
    assert_no_excess_occurrences(connection.sql(query))
    for name in ("out.csv", "out.parquet"):
        assert run("sql", query, "--out", f"sql-{name}")[0] == 0
        hide = ["hide", "source.parquet", "--secrets", "secrets.parquet", "--min-count", 1]
        assert run(*hide, "--out", name)[0] == 0
    for prefix in ("", "sql-"):
        content = (tmp_path / f"{prefix}out.csv").read_bytes()
        assert_no_excess_occurrences(pl.read_parquet(f"{prefix}out.parquet"), {"csv": content})


def test_written_enum_lists_only_the_values_in_the_file(run, tmp_path):
    pl.DataFrame({"item": [RARE_ITEM, ITEMS[0]]}).write_parquet("items.parquet")
    query = f"""select item::enum('{RARE_ITEM}', '{ITEMS[0]}') as item
        from 'items.parquet' where item != '{RARE_ITEM}'"""
    assert run("sql", query, "--out", "out.parquet")[0] == 0
    assert pq.read_table("out.parquet")["item"].chunk(0).dictionary.to_pylist() == [ITEMS[0]]
    assert RARE_ITEM not in str(pl.read_parquet_schema("out.parquet"))


def test_row_groups_and_chunks_do_not_depend_on_those_of_the_source(run, tmp_path):
    position = pl.int_range(300_000, eager=True)
    rows = pl.DataFrame({"basket": position // 3, "item": position % 3 + position // 3 % 50 * 3})
    files, chunk_lengths = [], []
    for group_size in (50_000, 70_001):
        pq.write_table(rows.to_arrow(), "source.parquet", row_group_size=group_size)
        options = ["--secret", "0, 1", "--min-count", 100, "--method", "swa", "--seed", 1]
        assert run("hide", "source.parquet", *options, "--force", "--out", "out.parquet")[0] == 0
        files.append((tmp_path / "out.parquet").read_bytes())
        edits = rows.gather_every(1_000)
        chunk_lengths.append(ppdm.drop("source.parquet", edits)["item"].chunk_lengths())
    metadata = pq.read_metadata("out.parquet")
    sizes = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
    assert len(set(sizes[:-1])) == 1
    assert files[0] == files[1]
    assert chunk_lengths[0] == chunk_lengths[1]
    assert len(set(chunk_lengths[0][:-1])) == 1


def test_arrow_release_of_several_chunks_has_one_dictionary():
    position = pl.int_range(130_000, eager=True)
    items = (position // 1_000).cast(pl.String).cast(pl.Categorical)
    rows = pl.DataFrame({"basket": position, "item": items})
    source = pa.Table.from_batches(rows.to_arrow().to_batches(50_000))
    released = ppdm.drop(source, rows.head(1_000))
    with pa.ipc.new_file(file := io.BytesIO(), released.schema) as writer:
        writer.write_table(released)
    saved = pa.ipc.open_file(file).read_all()["item"]
    assert saved.to_pylist() == items[1_000:].to_list()
    assert saved.chunk(0).dictionary.to_pylist() == [str(number) for number in range(1, 130)]


@pytest.mark.parametrize("layout", ["onehot", "table"])
def test_column_named_like_a_pattern_is_edited(layout):
    rows = pl.DataFrame({"^a": [1, 1, 1], "*": [1, 0, 1]})
    victim, removed = ("^a", 0) if layout == "onehot" else ("^a=1", None)
    released = ppdm.drop(rows, pl.DataFrame({"basket": [1], "item": [victim]}), layout=layout)
    assert released.to_dict(as_series=False) == {"^a": [1, removed, 1], "*": [1, 0, 1]}
