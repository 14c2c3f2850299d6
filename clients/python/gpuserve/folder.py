"""This process's files in the daemon's shared folder."""

import fcntl
import mmap
import os
import re
import secrets
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

from .arrays import DTYPE_NAMES, Array, is_packed

Reference = dict[str, str | int]

PREFIX = "gpuserve-python-"
FILE_NAME = re.compile(PREFIX + "[0-9a-f]{32}")
MOST_SPARES = 4
LARGEST_SPARE_BYTES = 512 * 2**20


class Block(mmap.mmap):
    """A mapped file. Its arrays keep it alive, and the file goes when it does."""

    name: str
    address: int

    def refer_to(self, array: Array) -> Reference:
        return {
            "shared": self.name,
            "offset": array.ctypes.data - self.address,
            "dtype": DTYPE_NAMES[array.dtype],
            "length": array.size,
        }


def remove(folder: str, owners: dict[str, int], name: str) -> None:
    """A forked child leaves its parent's files alone."""
    if owners.pop(name, None) == os.getpid():
        with suppress(OSError):
            os.unlink(os.path.join(folder, name))


def remove_orphans(folder: str) -> None:
    """A file's owner locks it before filling it, and only the owner's end releases that lock."""
    with suppress(OSError):
        for name in filter(FILE_NAME.fullmatch, os.listdir(folder)):
            path = os.path.join(folder, name)
            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                try:
                    if os.fstat(descriptor).st_size:
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        os.unlink(path)
                finally:
                    os.close(descriptor)


class Folder:
    """Any thread may use it. It needs no lock, since its dict and deque change in single steps."""

    def __init__(self, path: str, is_for_group: bool) -> None:
        self.path = path
        self._is_for_group = is_for_group
        self._owners: dict[str, int] = {}  # the process that made each file
        self._spares: deque[Block] = deque(maxlen=MOST_SPARES)

    def make_block(self, size: int) -> Block:
        name = PREFIX + secrets.token_hex(16)
        path = os.path.join(self.path, name)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            if self._is_for_group:
                os.fchown(descriptor, -1, os.stat(self.path).st_gid)
                os.fchmod(descriptor, 0o660)
            # With a mere length, a full tmpfs would kill this process at its first write.
            os.posix_fallocate(descriptor, 0, size)
            block = Block(descriptor, size, mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0))
        except BaseException:
            os.unlink(path)
            raise
        finally:
            os.close(descriptor)
        block.name, block.address = name, np.frombuffer(block, np.uint8).ctypes.data
        self._owners[name] = os.getpid()
        weakref.finalize(block, remove, self.path, self._owners, name)
        return block

    def refer_to(self, array: Array) -> Reference | None:
        """None unless the daemon can use the array where it lies."""
        block: object = array
        while isinstance(block, np.ndarray):
            block = block.base
        if not (isinstance(block, Block) and block.name in self._owners):
            return None
        is_usable = is_packed(array) and array.flags.aligned and array.size
        return block.refer_to(array) if is_usable else None

    def borrow(self, size: int) -> Block:
        """A new file costs more than a copy does, and the daemon must pin it anew."""
        with suppress(IndexError):
            block = self._spares.pop()
            if len(block) >= size and self._owners.get(block.name) == os.getpid():
                return block
            del block
        return self.make_block(size)

    def give_back(self, block: Block) -> None:
        if len(block) <= LARGEST_SPARE_BYTES:
            self._spares.append(block)

    def forget_lost_files(self) -> None:
        for name in list(self._owners):
            if not os.path.exists(os.path.join(self.path, name)):
                self._owners.pop(name, None)

    def close(self) -> None:
        """The arrays stay valid, as ordinary memory."""
        self._spares.clear()
        for name in list(self._owners):
            remove(self.path, self._owners, name)
