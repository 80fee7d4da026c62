from __future__ import annotations

from typing import Any, Callable, ClassVar

Function = Callable[..., Any]


class JinjaFilter:
    """Makes a function a filter of every template, under `name` or else its own."""

    salt_jinja_filters: ClassVar[dict[str, Function]] = {}

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def __call__(self, function: Function) -> Function:
        self.salt_jinja_filters[self.name or function.__name__] = function
        return function


class JinjaTest(JinjaFilter):
    """The same for a test."""

    salt_jinja_tests: ClassVar[dict[str, Function]] = {}

    def __call__(self, function: Function) -> Function:
        self.salt_jinja_tests[self.name or function.__name__] = function
        return function


jinja_filter = JinjaFilter
jinja_test = JinjaTest
