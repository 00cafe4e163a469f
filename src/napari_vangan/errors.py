"""The one error that users are meant to see."""


class InputError(Exception):
    """Something that the user can put right. The message is one line, and names the cause and the cure."""
