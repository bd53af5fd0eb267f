"""The two ways in which a request fails."""


class DisconnectedError(Exception):
    """No reply came. Another try may work, but the request may have been carried out."""


class BadReplyError(Exception):
    """The reply is malformed or is an error, so another try would not help."""
