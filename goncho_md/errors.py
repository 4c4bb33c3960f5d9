"""Every error that goncho-md raises on purpose. A message names the cause, then the remedy."""


class GonchoError(Exception):
    """The base of all goncho-md errors."""


class InputError(GonchoError, ValueError):
    """An argument or a setting cannot be used as given."""


class LimitError(InputError):
    """Input is past a documented limit."""


class NotFoundError(GonchoError, LookupError):
    """No such vault, memory, slot or revision is visible to the caller."""


class ConflictError(GonchoError):
    """The target changed, or already exists, so nothing was written."""


class PermissionDeniedError(GonchoError):
    """The actor or the settings do not allow this."""


class StorageError(GonchoError):
    """The disk refused a read or a write."""


class GitError(GonchoError):
    """Git is missing, busy or failed."""
