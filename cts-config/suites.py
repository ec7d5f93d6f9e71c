"""The list of CTS suites, and the choice of sub-tests from it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


class Refusal(Exception):
    """The run cannot go on, for a reason that the user can mend."""


@dataclass(frozen=True)
class Suite:
    group: str
    name: str
    program: str
    arguments: Sequence[str] = ()
    tests: Sequence[str] = ("*",)
    harness: bool = True
    listing: str = "--list"


def load_suites(path: Path) -> list[Suite]:
    groups = tomllib.loads(path.read_text())
    return [Suite(group, name, **fields) for group, suites in groups.items() for name, fields in suites.items()]


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def select(suites: list[Suite], selectors: Sequence[str]) -> list[tuple[Suite, list[str]]]:
    """The suites that selectors (GROUP, SUITE or SUITE/TEST) name, in their order, with patterns for sub-tests."""
    patterns: dict[str, list[str]] = {}
    for selector in selectors or ["*"]:
        where, _, tests = selector.partition("/")
        named = [suite for suite in suites if suite.group == where or fnmatchcase(suite.name, where)]
        if not named:
            raise Refusal(f"no group or suite is called {where!r}; there are: {' '.join(s.name for s in suites)}")
        for suite in named:
            patterns.setdefault(suite.name, []).append(tests or "*")
    by_name = {suite.name: suite for suite in suites}
    return [(by_name[name], tests) for name, tests in patterns.items()]
