import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from scripts.study.data import load_grimm
from scripts.study.words import cooccurrence, neighbour_rank, tokenise


def test_the_toy_matrix():
    vocabulary, counts = cooccurrence(list("abcab"), window=3)
    assert vocabulary == ["a", "b", "c"]
    assert counts.tolist() == [[0, 5, 3], [5, 0, 3], [3, 3, 0]]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from(["a", "b", "?", "<unk>"]), min_size=1, max_size=20), st.integers(0, 6))
def test_a_pair_counts_once_for_each_window_that_holds_it(tokens, reach):
    vocabulary, counts = cooccurrence(tokens, 2 * reach + 1)
    expected = np.zeros_like(counts)
    for (i, first), (j, second) in itertools.product(enumerate(tokens), repeat=2):
        if first != second:
            shared = sum(max(abs(i - centre), abs(j - centre)) <= reach for centre in range(len(tokens)))
            expected[vocabulary.index(first), vocabulary.index(second)] += shared
    assert counts.tolist() == expected.tolist()


def test_an_even_window_is_refused():
    with pytest.raises(ValueError, match="odd"):
        cooccurrence(list("abc"), window=4)


def test_tokens_are_words_and_two_marks():
    assert tokenise("‘Who’s there?’\r\nI, 3 times!", 1) == ["who", "s", "there", "?", "i", "times", "!"]
    assert tokenise("The fox, the wolf.", 2) == ["the", "<unk>", "the", "<unk>"]


def test_grimm_has_the_studys_vocabulary(data_folder):
    tokens = tokenise(load_grimm(data_folder))
    assert (len(tokens), len(set(tokens))) == (103146, 1629)


def test_ranks_by_angle_and_by_distance():
    vectors = np.array([[1, 0], [10, 1], [1, 1], [-1, 0.1]])
    assert [neighbour_rank(vectors, target, [0]) for target in (1, 2, 3)] == [1, 2, 3]
    assert [neighbour_rank(vectors, target, [0], metric="euclidean") for target in (1, 2, 3)] == [3, 1, 2]


def test_an_exact_analogy_ranks_first_where_the_plain_pair_does_not():
    king, man, woman, queen, duke = range(5)
    vectors = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 0.1]])
    assert neighbour_rank(vectors, queen, [king]) == 3
    assert neighbour_rank(vectors, queen, [king, woman], [man]) == 1
    assert neighbour_rank(vectors, duke, [king, woman], [man]) == 2


def test_words_that_all_coincide_rank_last():
    assert neighbour_rank(np.ones((6, 3)), 1, [0]) == 5
