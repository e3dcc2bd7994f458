"""Markov random fields for restoring and labelling images."""

from . import textbook
from ._blur import BlurOptions, blur
from ._kernel import KernelOptions, kernel
from ._library import version as __version__
from ._maxflow import Flow, maxflow
from ._minimize import Milestone, Minimum, Solver, minimize
from ._model import Form, Model, linear, potts, quadratic
from ._reconstruct import ReconstructOptions, reconstruct
from ._restoration import RestorationReport
from ._restore import (
    DeblurOptions,
    DenoiseOptions,
    InpaintOptions,
    UncertaintyOptions,
    deblur,
    denoise,
    inpaint,
    uncertainty,
)
from ._trained import Trained, TrainPriorOptions, load, train_prior

__all__ = [
    "BlurOptions",
    "DeblurOptions",
    "DenoiseOptions",
    "Flow",
    "Form",
    "InpaintOptions",
    "KernelOptions",
    "Milestone",
    "Minimum",
    "Model",
    "ReconstructOptions",
    "RestorationReport",
    "Solver",
    "TrainPriorOptions",
    "Trained",
    "UncertaintyOptions",
    "__version__",
    "blur",
    "deblur",
    "denoise",
    "inpaint",
    "kernel",
    "linear",
    "load",
    "maxflow",
    "minimize",
    "potts",
    "quadratic",
    "reconstruct",
    "textbook",
    "train_prior",
    "uncertainty",
]
