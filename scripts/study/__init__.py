"""A rerun of Silviu Pitis's "Unsupervised Learning" study. scripts/clustering_study.py runs it."""
