from .bifurcation import Bifurcation as Bifurcation, Continuation as Continuation, continuation as continuation
from .coding import winners as winners
from .equilibrium import Equilibria as Equilibria, Equilibrium as Equilibrium, equilibria as equilibria
from .fitting import Fit as Fit, fit as fit
from .flow import Flow as Flow
from .gradients import Differentiable as Differentiable, differentiable as differentiable
from .plane import PhasePlane as PhasePlane, phase_plane as phase_plane
from .refinement import Accuracy as Accuracy, accuracy as accuracy
from .searches import Search as Search, search as search
from .selectivity import Tuning as Tuning, tuning as tuning
