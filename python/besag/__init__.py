"""Markov random fields for restoring and labelling images."""

from . import textbook
from ._kernel import KernelOptions, kernel
from ._library import version as __version__
from ._maxflow import Flow, maxflow
from ._minimize import Milestone, Minimum, Solver, minimize
from ._model import Form, Model, linear, potts, quadratic
from ._restore import BlurOptions, DeblurOptions, DeblurReport, blur, deblur
from ._trained import Trained, TrainPriorOptions, load, train_prior

__all__ = [
    "BlurOptions",
    "DeblurOptions",
    "DeblurReport",
    "Flow",
    "Form",
    "KernelOptions",
    "Milestone",
    "Minimum",
    "Model",
    "Solver",
    "TrainPriorOptions",
    "Trained",
    "__version__",
    "blur",
    "deblur",
    "kernel",
    "linear",
    "load",
    "maxflow",
    "minimize",
    "potts",
    "quadratic",
    "textbook",
    "train_prior",
]
