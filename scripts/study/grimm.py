"""Grimms' Fairy Tales: words as co-occurrence vectors, clustered, reduced and mapped."""

from __future__ import annotations

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from neurodyn.plot.style import new_figure

from . import published
from .clusterers import new_clusterer
from .figures import plot_by_method, word_map
from .plan import Plan, Study, progress
from .reductions import METHODS, Reductions
from .report import Report, spread
from .words import cooccurrence, neighbour_rank, tokenise

PAIRS = (("king", "queen"), ("man", "woman"), ("prince", "princess"))
ANALOGIES = (("king", "man", "woman", "queen"), ("prince", "man", "woman", "princess"))
MAPPED_PAIRS = (*PAIRS, ("father", "mother"), ("he", "she"), ("bread", "wine"), ("fox", "wolf"))
WORD_CLUSTERS = 10


def run(study: Study, report: Report) -> None:
    tokens = tokenise(study.text)
    vocabulary, counts = cooccurrence(tokens)
    toy = cooccurrence(list("abcab"), window=3)[1].tolist()
    report.section(
        "Grimm: counting words",
        """Tokens are runs of letters, `!` and `?`, in lower case; those seen fewer than five times become
        `<unk>`. The study names no tokeniser, so this one was chosen to match its vocabulary. Every pair of
        words inside each window of 11 counts, and the diagonal is zero. On `a b c a b`, a text worked out
        from the study's toy matrix, windows of 3 should give that matrix.""",
    )
    verdict = report.check("Toy co-occurrence matrix", toy == published.TOY_COOCCURRENCE)
    report.table(["Toy matrix", "Study", "Exactly"], [[toy, published.TOY_COOCCURRENCE, verdict]])
    sizes = {("Tokens",): len(tokens), ("Words in the vocabulary",): len(vocabulary)}
    report.compare("Count", ["What"], sizes, published.TEXT_COUNTS, 0)

    reductions = Reductions(normalize(counts))
    _clusters(study.plan, vocabulary, counts, reductions, report)
    _errors(study.plan, reductions, report)
    _neighbours(study.plan, vocabulary, reductions, report)


def _clusters(plan: Plan, vocabulary: list[str], counts: np.ndarray, reductions: Reductions, report: Report) -> None:
    spaces = {
        "Raw counts": counts.astype(float),
        "L1 rows": normalize(counts, "l1"),
        "L2 rows": reductions.training,
        f"ICA, {plan.word_components}": reductions.codes("ICA", plan.word_components),
    }
    labels = {
        name: [new_clusterer("k-means", WORD_CLUSTERS, seed).fit_predict(vectors) for seed in plan.seeds]
        for name, vectors in progress(spaces.items(), "Grimm clusters")
    }
    report.section(
        "Grimm: word clusters",
        f"""k-means at k={WORD_CLUSTERS}. The study finds that raw counts give the commonest words a cluster
        each, that normalised rows give loose classes, and that ICA of the L2 rows gives themes such as food
        and dialogue.""",
    )
    sizes = {name: np.array([np.bincount(run, minlength=WORD_CLUSTERS) for run in labels[name]]) for name in labels}
    report.table(
        ["Vectors", "Clusters of one word", "Words in the largest"],
        ([name, spread((sizes[name] == 1).sum(axis=1)), spread(sizes[name].max(axis=1), 0)] for name in sizes),
    )
    rows = []
    for name, (first, *_) in labels.items():
        for members in sorted((np.flatnonzero(first == label) for label in np.unique(first)), key=len):
            rows.append([name, len(members), f"`{' '.join(vocabulary[word] for word in members[:12])}`"])
    report.table(["Vectors", "Words", "The commonest of them (first seed)"], rows)


def _errors(plan: Plan, reductions: Reductions, report: Report) -> None:
    jobs = [(method, size) for method in METHODS for size in plan.components]
    errors = {
        job: [1e5 * reductions.error(reductions.training, *job, seed) for seed in plan.seeds]
        for job in progress(jobs, "Grimm reductions")
    }
    mistaken = {
        ("PCA without the mean", size): [1e5 * reductions.pca_error_without_mean(size)] for size in plan.components
    }
    report.section(
        "Grimm: reconstruction",
        f"""Mean square errors per entry of the L2 rows. As on MNIST, the study's PCA errors match leaving out
        the mean, and its ICA works on standardised columns. {reductions.ica_convergence()}""",
    )
    report.compare("Error, ×10⁻⁵", ["Method", "Size"], errors | mistaken, published.WORD_ERRORS)
    figure, axes = new_figure()
    plot_by_method(axes[0, 0], errors, "components", "error per entry, ×10⁻⁵")
    report.figure(figure, "word-errors", "Reconstruction error of the word vectors.")


def _neighbours(plan: Plan, vocabulary: list[str], reductions: Reductions, report: Report) -> None:
    # Each question is the word sought, the words added and the words taken away.
    questions: dict[str, tuple[list[str], ...]] = {f"{a} → {b}": ([b], [a], []) for a, b in PAIRS}
    questions |= {f"{a} − {b} + {c} → {d}": ([d], [a, c], [b]) for a, b, c, d in ANALOGIES}

    def ranks(vectors: np.ndarray, metric: str = "cosine") -> list[int]:
        numbered = ([[vocabulary.index(word) for word in words] for words in q] for q in questions.values())
        return [neighbour_rank(vectors, target, plus, minus, metric) for (target,), plus, minus in numbered]

    size, maps = plan.word_components, []
    found = {"L2 rows": [ranks(reductions.training)]}
    for seed in progress(plan.word_seeds, "Grimm neighbours"):
        for method in METHODS:
            found.setdefault(f"{method}, {size}", []).append(ranks(reductions.codes(method, size, seed)))
        # From its default PCA start, t-SNE would barely depend on the seed.
        maps.append(TSNE(init="random", random_state=seed).fit_transform(reductions.codes("ICA", size, seed)))
        found.setdefault(f"ICA, {size}, then t-SNE", []).append(ranks(maps[-1], "euclidean"))

    report.section(
        "Grimm: neighbours and analogies",
        f"""The study judged by eye that ICA, then t-SNE, puts these pairs side by side, and hoped for
        analogies. Here is the rank of the word sought among all {len(vocabulary)}: 1 is nearest, and
        chance is {len(vocabulary) // 2}. Each cell is the median and range over {len(plan.word_seeds)}
        seed(s); ICA's seed only rotates its axes, which changes no rank. Distance is by cosine, or
        Euclidean on the t-SNE map. An analogy shows something only if it ranks the word higher than the
        plain pair does.""",
    )
    report.table(
        ["Vectors", *questions],
        ([name, *(spread(column, 0, np.median) for column in np.transpose(found[name]))] for name in found),
    )
    pairs = [pair for pair in MAPPED_PAIRS if set(pair) <= set(vocabulary)]
    figure, axes = new_figure(1, 2, size=(6, 5.5))
    planes = {"PCA": reductions.codes("PCA", size)[:, :2], f"ICA, {size}, then t-SNE": maps[0]}
    for ax, (title, points) in zip(axes.flat, planes.items(), strict=True):
        word_map(ax, points, vocabulary, pairs)
        ax.set_title(title)
    axes[0, 1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, markerscale=0)
    report.figure(figure, "word-maps", "Keywords among all the words (first seed).")
