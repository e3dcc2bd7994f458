"""Markov random fields for restoring and labelling images."""

from ._library import version as __version__
from ._restore import BlurOptions, DeblurOptions, DeblurReport, blur, deblur

__all__ = ["BlurOptions", "DeblurOptions", "DeblurReport", "__version__", "blur", "deblur"]
