"""The equation language: text to a checked syntax tree, and from there to arrays or LaTeX."""
