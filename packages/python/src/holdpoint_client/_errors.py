from .types import ErrorCode


class HoldpointError(Exception):
    """Holdpoint gave no decision. The message names the cause and the next step."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Process pools and task queues pickle exceptions.
        return type(self), (self.code, str(self))
