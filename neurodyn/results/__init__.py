"""Results as labelled arrays, and their files."""
