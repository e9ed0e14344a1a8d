import numpy as np
import pytest

from simwright.arrays import to_object_array
from simwright.model.table_base import find_unique_rows
from simwright.model.tables import Bodies, Colliders


def test_column_that_is_one_value_takes_no_memory_even_when_rows_are_taken():
    table = Bodies(path=to_object_array("ABC"), motion="static", position=np.eye(3))
    selected = table.take_rows(np.array([2, 0]))
    assert (list(selected.path), list(selected.motion)) == (["C", "A"], ["static", "static"])
    assert selected.position.tolist() == [[0, 0, 1], [1, 0, 0]]
    assert selected.motion.strides[0] == selected.velocity.strides[0] == 0
    assert table.take_rows(np.array([0, 0, 1, 1])).velocity.shape == (4, 3)
    assert table.take_rows(np.zeros(3, bool)).orientation.shape == (0, 4)


def test_defaults_cannot_be_changed_through_a_table():
    with pytest.raises(ValueError, match="read-only"):
        Bodies(path=to_object_array("A")).velocity[0] = 1


def test_index_gives_the_first_row_of_a_path():
    assert Colliders(path=to_object_array("ABA")).index == {"A": 0, "B": 1}


@pytest.mark.parametrize("seed", range(5))
def test_find_unique_rows_orders_by_first_occurrence(seed):
    rng = np.random.default_rng(seed)
    columns = [
        rng.integers(3, size=40),
        rng.choice([0.5, 1.5], 40),
        to_object_array(rng.choice(["a", "b"], 40).tolist()),
        np.ones(40),
    ]
    rows, numbers = list(zip(*columns, strict=True)), {}
    expected = [numbers.setdefault(row, len(numbers)) for row in rows]
    first_rows, inverse = find_unique_rows(columns)
    assert (inverse.tolist(), first_rows.tolist()) == (expected, [rows.index(row) for row in numbers])
