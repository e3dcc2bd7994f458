"""Markov random fields for restoring and labelling images."""

from ._library import version as __version__

__all__ = ["__version__"]
