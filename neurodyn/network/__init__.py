"""A model as arrays and a pure vector field."""
