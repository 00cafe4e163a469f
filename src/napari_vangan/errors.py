"""The one error that users are meant to see."""


class InputError(Exception):
    """Something that the user can put right. The message is one line, and names the cause and the cure.

    Parameters
    ----------
    message : str
        In words that suit every interface: it names no command-line option and no control.
    setting : str, optional
        The Python name of the choice that cures it, such as ``"channel"`` or ``"voxel_size"``. The command
        adds its option to the message, and a widget can point at its control.
    """

    def __init__(self, message: str, *, setting: str | None = None) -> None:
        super().__init__(message)
        self.setting = setting
