"""The error for mistakes that the user can mend."""


class UserError(ValueError):
    """Bad input or settings. The message names the place, the cause and the remedy."""
