"""The fast-learning limits of competitive networks, as scikit-learn estimators on jitted JAX."""

from neurodyn.cluster.art1 import ART1
from neurodyn.cluster.competitive import CompetitiveLearning
from neurodyn.cluster.distributed_art import DistributedART
from neurodyn.cluster.fuzzy_art import FuzzyART
from neurodyn.cluster.fuzzy_cmeans import FuzzyCMeans
from neurodyn.cluster.kmeans import KMeans
from neurodyn.cluster.leader import Leader
from neurodyn.cluster.scores import purity

__all__ = ["ART1", "CompetitiveLearning", "DistributedART", "FuzzyART", "FuzzyCMeans", "KMeans", "Leader", "purity"]
