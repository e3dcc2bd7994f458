"""Markov random fields for restoring and labelling images."""

from ._library import version as __version__
from ._maxflow import Flow, maxflow
from ._minimize import Milestone, Minimum, Solver, minimize
from ._model import Form, Model, linear, potts, quadratic
from ._restore import BlurOptions, DeblurOptions, DeblurReport, blur, deblur

__all__ = [
    "BlurOptions",
    "DeblurOptions",
    "DeblurReport",
    "Flow",
    "Form",
    "Milestone",
    "Minimum",
    "Model",
    "Solver",
    "__version__",
    "blur",
    "deblur",
    "linear",
    "maxflow",
    "minimize",
    "potts",
    "quadratic",
]
