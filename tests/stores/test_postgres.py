import pytest
from sqlalchemy import event, insert, inspect, text

from llama_index_lda.stores.postgres import PostgresAdapter
from tests.stores.backends import open_postgres
from tests.stores.checks import assert_serves, query_for
from tests.stores.corpus import AWKWARD, FILTERS, embed, group, id_of, make_node, where

pytestmark = pytest.mark.server


def test_half_precision_in_a_hybrid_jsonb_table(new_index, nodes):
    index = new_index(open_postgres, use_halfvec=True, hybrid_search=True, use_jsonb=True)
    assert_serves(index, nodes, tolerance=1e-3)


def test_an_hnsw_scan_does_not_starve_a_narrow_filter(new_index):
    # On so small a table the planner would not choose the index by itself.
    engine_options = {"connect_args": {"options": "-c enable_seqscan=off"}}
    index = new_index(open_postgres, hnsw=True, create_engine_kwargs=engine_options)
    query = query_for(top_k=12, filters=FILTERS["narrow"][0])

    assert len(index.vector_store.query(query).ids) < 12
    assert len(PostgresAdapter(index).search(query).ids) == 12


def test_reading_does_not_create_the_table(new_index):
    index = new_index(open_postgres, [])
    store = index.vector_store

    assert list(PostgresAdapter(index).iter_nodes()) == []
    assert not inspect(store._engine).has_table(store._table_class.__tablename__)


def test_candidates_are_found_by_primary_key(new_index, nodes):
    index = new_index(open_postgres, nodes[:20])
    statements = []
    event.listen(index.vector_store.client, "before_cursor_execute", lambda *call: statements.append(call[2]))

    PostgresAdapter(index).search(query_for([id_of(1), id_of(2)], filters=FILTERS["equal"][0]))

    [search] = [statement for statement in statements if "<=>" in statement]
    assert ".id = ANY" in search


def test_a_row_that_commits_after_a_later_one_is_found(new_index, nodes):
    index = new_index(open_postgres, nodes[:2])
    adapter, store = PostgresAdapter(index), index.vector_store
    with store.client.begin() as slow:
        slow.execute(insert(store._table_class).values(node_id="slow", text="goal", embedding=embed("goal")))
        index.insert_nodes(nodes[2:3])
        assert adapter.search(query_for(["slow", id_of(2)])).ids == [id_of(2)]

    assert [node.text for node in adapter.fetch(query_for(["slow"]))] == ["goal"]


def test_rows_that_share_a_node_id_give_the_newest_that_the_filter_allows(new_index):
    index = new_index(open_postgres, [make_node("a", "goal", tenant="t1")])
    adapter = PostgresAdapter(index)
    assert [node.text for node in adapter.fetch(query_for(["a"]))] == ["goal"]

    index.insert_nodes([make_node("a", "vote", tenant="t2")])

    assert adapter.search(query_for()).ids == ["a"]
    assert [node.text for node in adapter.fetch(query_for(["a"]))] == ["vote"]
    assert [node.text for node in adapter.fetch(query_for(["a"], filters=FILTERS["equal"][0]))] == ["goal"]


@pytest.mark.parametrize("operator", ["contains", "any", "all"])
def test_values_in_list_filters_stay_data(new_index, operator):
    adapter = PostgresAdapter(
        new_index(open_postgres, [make_node(tag, "goal", tenant=[tag]) for tag in AWKWARD])
    )

    for tag in AWKWARD:
        filters = group(where("tenant", tag if operator == "contains" else [tag], operator))
        assert adapter.search(query_for(filters=filters)).ids == [tag]


def test_a_custom_query_is_not_supported(new_index):
    index = new_index(open_postgres, [], customize_query_fn=lambda query, table: query.where(text("false")))
    assert not PostgresAdapter.supports(index.vector_store)
