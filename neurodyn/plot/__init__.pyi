from .activity import over_trials as over_trials, overview as overview, space_time as space_time, traces as traces
from .animation import animate as animate
from .checks import errors as errors, fitted_traces as fitted_traces
from .competition import stored_patterns as stored_patterns, weight_paths as weight_paths
from .connections import all_weights as all_weights, receptive_fields as receptive_fields, weights as weights
from .dynamics import bifurcation_diagram as bifurcation_diagram, eigenvalues as eigenvalues, phase_plane as phase_plane
from .lattices import lattice as lattice
from .orientation import (
    orientation_map as orientation_map,
    orientation_maps as orientation_maps,
    tuning_curves as tuning_curves,
)
from .resonance import search as search, templates as templates
from .sweeps import sweep as sweep, sweep_overview as sweep_overview
