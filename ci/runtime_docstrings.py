"""Give the API reference the estimators' docstrings as they are once their shared parts are in."""

import griffe

from symsom._estimators.docstrings import complete


class RuntimeDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls, **_):
        if cls.docstring:
            cls.docstring.value = complete(cls.docstring.value)
