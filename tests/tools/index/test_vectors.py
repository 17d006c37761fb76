import math
import struct

import pytest

from tools.index.vectors import PROBES, Ability, pack

AXES = [[float(at == axis) for at in range(len(PROBES))] for axis in range(len(PROBES))]


def test_a_vector_is_stored_as_32_bit_floats_of_length_one():
    assert pack([[3, 4]]) == [struct.pack("2f", 0.6, 0.8)]


@pytest.mark.parametrize("vector", [[0, 0], [math.nan, 1], [math.inf, 1]])
def test_a_vector_with_no_direction_is_like_nothing(vector):
    assert pack([vector]) == [bytes(8)]
    assert Ability.of([vector] * 2 * len(PROBES)) == (False, 0)


def test_an_embedder_knows_chinese_if_each_sentence_is_nearest_its_translation():
    assert Ability.of(AXES + AXES) == (True, pytest.approx(0))
    assert not Ability.of(AXES + AXES[::-1]).knows_chinese
    assert Ability.of([[2, 1]] * 2 * len(PROBES)) == (False, 1)
