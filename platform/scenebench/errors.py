"""The two failures that reach users as one message, without a traceback."""


class InputError(Exception):
    """Bad input. The message gives the file, the place, the cause and the remedy."""


class RunError(Exception):
    """A run started and did not finish."""
