"""The failures that a person is told about in one sentence, without a traceback."""


class InputError(Exception):
    """A file, flag or setting is wrong. The command exits with 2."""


class ServiceError(Exception):
    """The service cannot go on, for a cause that the message names. The command exits with 1."""


class UnavailableError(ServiceError):
    """The log or the store does not answer, or is full. The same call may work later."""
