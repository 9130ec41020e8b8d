"""Integration. The only part of neurodyn that imports diffrax; it takes and returns arrays."""
