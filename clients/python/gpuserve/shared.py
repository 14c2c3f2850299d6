"""Decides when a job's arrays go through shared memory, and takes them there and back."""

import errno
import itertools
import os
import re
import secrets
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from .arrays import Array
from .errors import GpuserveError
from .folder import LARGEST_SPARE_BYTES, Folder, Reference, remove_orphans
from .transport import JSON, Body, Transport, encode_json, is_broken

Reply = TypeVar("Reply")
# Sends a job, given its inputs, the place for its result, and whether that overlaps an input.
Send = Callable[[list[Reference], Reference | None, bool], Reply]

WORTHWHILE_BYTES = 512 * 1024  # from which copies take less time than the socket does
ALIGNMENT_BYTES = 4096
REFERENCE_FIELD = re.compile(r"a|b|into|shared|inputs\.\w+")


class NoRoomError(OSError):
    """The folder is full or gone, and the job has not been sent."""


class SharedMemory:
    """Any thread may use it."""

    def __init__(self, transport: Transport, is_allowed: bool) -> None:
        self._transport = transport
        self._is_allowed = is_allowed
        self._is_known = False
        self._folder: Folder | None = None
        # One for each process, since a fork may copy a lock that another thread holds.
        self._locks: dict[int, threading.Lock] = {}

    def find_folder(self) -> Folder | None:
        """Raises NoRoomError while the folder is too full to be tried."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._is_allowed and not self._is_known:
                self._folder = self._open_folder()
                self._is_known = True
            return self._folder

    def _open_folder(self) -> Folder | None:
        path = self._ask("GET", "/").get("shared_memory")
        if not (path and hasattr(os, "posix_fallocate")):
            return None
        remove_orphans(path)
        # A daemon that runs as another user can open the files only through the folder's group.
        for is_for_group in (False, True):
            if self._is_seen_by_daemon(folder := Folder(path, is_for_group)):
                weakref.finalize(folder, remove_orphans, path)
                return folder
            folder.close()
        return None

    def _is_seen_by_daemon(self, folder: Folder) -> bool:
        """On another host or in a container, the same path may be another folder."""
        try:
            a, b, total = np.ndarray((3, 1), np.int64, folder.make_block(24))
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise NoRoomError(*error.args) from error
            return False
        a[0], b[0] = 1 + secrets.randbits(61), secrets.randbits(61)
        job = {"a": folder.refer_to(a), "b": folder.refer_to(b), "into": folder.refer_to(total)}
        self._ask("POST", "/vecadd", encode_json(job), JSON)
        return bool(total == a + b)

    def _ask(self, method: str, path: str, body: Body = (), content_type: str = "") -> Any:
        """A refusal that will last only rules out shared memory. The job itself may still work."""
        try:
            return self._transport.read_json(self._transport.send(method, path, body, content_type))
        except GpuserveError as error:
            if error.status in (None, 503) and error.code != "device_unavailable":
                raise
            return {}

    def close(self) -> None:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._folder:
                self._folder.close()
            self._folder, self._is_known = None, False

    def holds(self, array: Array) -> bool:
        folder = self._folder
        return bool(folder and array.base is not None and folder.refer_to(array))

    def run(
        self,
        inputs: Sequence[Array],
        out: Array | None,
        through_files: Send[Reply],
        over_socket: Callable[[], Reply],
        least_bytes: int = WORTHWHILE_BYTES,
    ) -> Reply:
        """Does a job in whichever way is quicker. Either way must leave its result in `out`."""
        arrays = [*inputs] if out is None else [*inputs, out]
        sizes = [array.nbytes for array in arrays]
        # A file too large to keep would be made anew for each job, which is slower again.
        is_quicker = least_bytes <= sum(sizes) <= LARGEST_SPARE_BYTES
        is_wanted = all(sizes) and (is_quicker or any(map(self.holds, arrays)))
        if not is_wanted:
            return over_socket()
        with suppress(NoRoomError):
            if folder := self.find_folder():
                try:
                    return run_in(folder, inputs, out, through_files)
                except GpuserveError as error:
                    # The borrowed file is gone, so the lost job can no longer reach `out`.
                    if is_broken(error) and out is not None and not self.holds(out):
                        return over_socket()
                    is_spoilt = (error.status or 500) >= 500 and overwrites(out, inputs)
                    if is_spoilt or not REFERENCE_FIELD.fullmatch(error.field or ""):
                        raise
                # A restart may have emptied the folder, or given the daemon another one.
                folder.forget_lost_files()
                if folder is self._folder and not self._is_seen_by_daemon(folder):
                    self.close()
        return over_socket()


def overwrites(out: Array | None, inputs: Sequence[Array]) -> bool:
    return out is not None and any(np.may_share_memory(array, out) for array in inputs)


def run_in(folder: Folder, inputs: Sequence[Array], out: Array | None, send: Send[Reply]) -> Reply:
    """The arrays that are not in the folder get a copy there, all in one borrowed block."""
    known = [folder.refer_to(array) for array in inputs]
    into = None if out is None else folder.refer_to(out)
    pairs = list(zip(inputs, known, strict=True))
    is_in_place = into is not None and overwrites(out, inputs)
    strays = [array for array, own in pairs if not own] + ([] if out is None or into else [out])
    if not strays:
        return send(list(filter(None, known)), into, is_in_place)

    sizes = (array.nbytes + -array.nbytes % ALIGNMENT_BYTES for array in strays)
    *offsets, size = itertools.accumulate(sizes, initial=0)
    try:
        block = folder.borrow(size)
    except OSError as error:
        raise NoRoomError from error
    places = (
        np.ndarray(array.shape, array.dtype.newbyteorder("<"), block, offset)
        for array, offset in zip(strays, offsets, strict=True)
    )

    def copy_in(array: Array) -> Reference:
        place = next(places)
        place[...] = array
        return block.refer_to(place)

    sent = [own or copy_in(array) for array, own in pairs]
    if out is None or into:
        reply = send(sent, into, is_in_place)
    else:
        result = next(places)
        reply = send(sent, block.refer_to(result), False)
        out[...] = result
    # Not after a failure, when the daemon may still be writing to it.
    folder.give_back(block)
    return reply
