"""From a text to word vectors, and how near two words lie."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize

UNKNOWN = "<unk>"


def tokenise(text: str, min_count: int = 5) -> list[str]:
    """Lower-case words, `!` and `?`. Those seen fewer than `min_count` times become `<unk>`."""
    tokens = CountVectorizer(token_pattern=r"[a-z]+|[!?]").build_analyzer()(text)
    counts = Counter(tokens)
    return [token if counts[token] >= min_count else UNKNOWN for token in tokens]


def cooccurrence(tokens: Sequence[str], window: int = 11) -> tuple[list[str], np.ndarray]:
    """The vocabulary, commonest first, and how often each two of its words share a window.

    A window is centred on every token, and cut short at the ends of the text. Every pair inside it counts,
    not only the pairs with its centre. The diagonal is zero.
    """
    if window < 1 or window % 2 == 0:
        raise ValueError(f"a window is centred on a token, so its width is odd and positive, not {window}")
    reach = window // 2
    vocabulary = [word for word, _ in Counter(tokens).most_common()]
    windows = (tokens[max(centre - reach, 0) : centre + reach + 1] for centre in range(len(tokens)))
    bags = CountVectorizer(analyzer=list, vocabulary=vocabulary).transform(windows)
    counts = (bags.T @ bags).toarray()
    np.fill_diagonal(counts, 0)
    return vocabulary, counts


def neighbour_rank(
    vectors: np.ndarray, target: int, plus: Sequence[int], minus: Sequence[int] = (), metric: str = "cosine"
) -> int:
    """The place of row `target` among the neighbours of the sum of rows `plus` less rows `minus`.

    The nearest has place 1. The rows that make up the sum do not compete, and ties count against the target.
    """
    if metric == "cosine":
        vectors = normalize(vectors)
    query = vectors[list(plus)].sum(axis=0) - vectors[list(minus)].sum(axis=0)
    distances = pairwise_distances(query[None], vectors, metric=metric)[0]
    distances[[*plus, *minus]] = np.inf
    return int(np.sum(distances <= distances[target]))
