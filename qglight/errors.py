"""The error for a user's mistake."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and, where there is one, the cure."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
