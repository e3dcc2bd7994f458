"""Trained models, and training them."""

import ctypes
import os
import weakref
from collections.abc import Iterable
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ._arrays import VIEW, View, view
from ._context import Context, Settings, with_options
from ._files import blaming, write_atomically
from ._library import POINTER, STATUS, declare
from ._tables import Table

_TRAIN_PRIOR = Table.named("train_prior_options")
_MOST_BYTES = 1 << 30

_new = declare("trained_new", STATUS, POINTER, ctypes.c_char_p, ctypes.c_size_t, POINTER)
_free = declare("trained_free", None, POINTER)
_bytes = declare("trained_bytes", POINTER, POINTER, POINTER)
_train_prior = declare(
    "train_prior", STATUS, POINTER, VIEW, ctypes.c_int64, POINTER, POINTER, POINTER
)


class Trained:
    """A trained model. It never changes, and can be pickled."""

    def __init__(self, handle: POINTER) -> None:
        self._as_parameter_ = handle
        weakref.finalize(self, _free, handle)

    def __bytes__(self) -> bytes:
        size = ctypes.c_size_t()
        return ctypes.string_at(_bytes(self, ctypes.byref(size)), size.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (bytes(self),)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to a file. If that fails, an earlier file stays as it was."""
        write_atomically(path, bytes(self))


def _from_bytes(content: bytes) -> Trained:
    handle = POINTER()
    with Context({}) as context:
        context.call(_new, content, len(content), ctypes.byref(handle))
    return Trained(handle)


def load(path: str | os.PathLike[str]) -> Trained:
    """Reads a model that `Trained.save` or `besag train` wrote."""
    with open(path, "rb") as file:
        content = file.read(min(os.fstat(file.fileno()).st_size, _MOST_BYTES) + 1)
    with blaming(path):
        return _from_bytes(content)


class TrainPriorOptions(Settings, total=False):
    """The keywords of `train_prior`."""

    steps: int | None
    seed: int | None
    start: Trained | None
    from_scratch: bool | None


@with_options(_TRAIN_PRIOR)
def train_prior(images: Iterable[ArrayLike], **options: Unpack[TrainPriorOptions]) -> Trained:
    """Learns a prior from clean images. Pass it to any restoration as `prior`.

    Args:
        images: Grey or colour pictures, or stacks of grey ones, of at least 32 pixels on a side.
    """
    views = [view(f"images[{index}]", image) for index, image in enumerate(images)]
    handle = POINTER()
    with Context(options) as context:
        packed = _TRAIN_PRIOR.pack(context.options)
        array = (View * len(views))(*views)
        context.call(_train_prior, array, len(views), packed, ctypes.byref(handle), None)
    return Trained(handle)
