"""The error that the command line shows without a traceback."""


class InputError(ValueError):
    """Settings or data that cannot be used. The message names the cause."""
