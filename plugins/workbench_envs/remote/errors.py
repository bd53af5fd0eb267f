"""The ways in which a request fails, and the pause before the next."""

_FIRST_PAUSE, _LONGEST_BACKOFF, _LONGEST_RETRY_AFTER = 0.25, 30.0, 120.0


class DisconnectedError(Exception):
    """No reply came. Another try may work, but the request may have been carried out."""

    def pause(self, failures: int) -> float:
        """Seconds to wait after so many failures in a row: exponential backoff."""
        return min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF)


class BusyError(DisconnectedError):
    """Something is at the address, and says to try later."""

    def __init__(self, status: int, retry_after: float) -> None:
        super().__init__(f"HTTP status {status}")
        self.status, self._retry_after = status, retry_after

    def pause(self, failures: int) -> float:
        if self._retry_after > 0:
            return min(self._retry_after, _LONGEST_RETRY_AFTER)
        return super().pause(failures)


class BadReplyError(Exception):
    """The reply is malformed or is an error, so another try would not help."""
