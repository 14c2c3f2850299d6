"""What the client raises and warns of."""


class GpuserveError(Exception):
    """The daemon's refusal of a request. `status` is None if no reply gave one."""

    def __init__(
        self,
        detail: str,
        code: str = "",
        *,
        status: int | None = None,
        field: str | None = None,
        column: int | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.status = status
        self.field = field
        self.column = column
        self.line = line


class GpuserveWarning(UserWarning):
    """The call succeeded, but perhaps not in the way that was meant."""
