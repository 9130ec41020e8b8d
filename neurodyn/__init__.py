"""Continuous-time neural dynamics: write a rate network as its equations and run it on JAX."""
