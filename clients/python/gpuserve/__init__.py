"""A client for gpuserve, the daemon that puts GPUs on HTTP."""

from .arrays import as_times
from .client import Client
from .errors import GpuserveError, GpuserveWarning
from .results import Results

__all__ = ["Client", "GpuserveError", "GpuserveWarning", "Results", "as_times"]
