"""The exceptions that plugins raise and meet."""


class PluginError(Exception):
    """An expected failure. Its message reaches the user or the model as it is, with no traceback."""


class SettingsError(PluginError):
    """A settings file cannot be read or written, or a value does not fit its field."""


class PiError(PluginError):
    """Pi refused a request, or the session that it was meant for has ended."""
