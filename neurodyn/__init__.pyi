from . import analysis as analysis, cluster as cluster, plot as plot
from .analysis.fitting import fit as fit
from .analysis.gradients import differentiable as differentiable
from .api import simulate as simulate, sweep as sweep
from .errors import (
    FailedRunsWarning as FailedRunsWarning,
    FitWarning as FitWarning,
    InputError as InputError,
    ModelError as ModelError,
    NeurodynError as NeurodynError,
    SimulationError as SimulationError,
    SlowRunWarning as SlowRunWarning,
)
from .model.catalogue import load as load, loads as loads
from .model.model import Model as Model
from .model.parts import (
    Constraint as Constraint,
    Layer as Layer,
    Phase as Phase,
    Projection as Projection,
    Protocol as Protocol,
    Record as Record,
    Series as Series,
    Solver as Solver,
)
from .model.typeset import to_latex as to_latex
from .plot.sliders import explore as explore
from .results.files import open_run as open_run
from .results.run import Run as Run

__version__: str
