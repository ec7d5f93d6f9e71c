"""The results of a run, those expected of a device, and the comparison of the two."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from device import Device
from execute import GOOD, Job, Outcome
from suites import Refusal

COLUMNS = ("pass", "skip", "fail", "crash", "timeout", "not run")


def write_json(path: Path, value: Any) -> None:
    scratch = path.with_suffix(".new")
    scratch.write_text(json.dumps(value, indent=1) + "\n")
    scratch.replace(path)


class Results:
    """Outcomes by SUITE/TEST, saved after each so that an interrupted run can resume."""

    def __init__(self, path: Path, device: Device, resume: bool) -> None:
        self.path, self.device = path, device
        self.outcomes: dict[str, Outcome] = {}
        if resume and path.exists():
            saved = json.loads(path.read_text())
            if Device(**saved["device"]) != device:
                raise Refusal(f"{path} comes from another device or driver: {saved['device']}")
            self.outcomes = {key: Outcome(**fields) for key, fields in saved["results"].items()}

    def add(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.key] = outcome
        results = {key: asdict(self.outcomes[key]) for key in sorted(self.outcomes)}
        write_json(self.path, {"device": asdict(self.device), "results": results})

    def forget_failures(self, jobs: Sequence[Job]) -> None:
        for key, status in self.statuses(jobs).items():
            if status not in GOOD:
                del self.outcomes[key]

    def seconds(self, suite: str) -> float:
        return sum(outcome.seconds for key, outcome in list(self.outcomes.items()) if key.startswith(f"{suite}/"))

    def statuses(self, jobs: Sequence[Job]) -> dict[str, str]:
        return {job.key: self.outcomes[job.key].status for job in jobs if job.key in self.outcomes}

    def table(self, jobs: Sequence[Job]) -> str:
        """A Markdown table with a row for each suite and one for all."""
        suites: dict[str, list[Outcome]] = {}
        for job in jobs:
            suites.setdefault(job.suite.name, []).append(self.outcomes.get(job.key, Outcome("not run", 0)))
        suites["total"] = [outcome for outcomes in suites.values() for outcome in outcomes]
        rows: list[list[object]] = [["suite", *COLUMNS, "seconds"], ["---", *["---:"] * (len(COLUMNS) + 1)]]
        for name, outcomes in suites.items():
            counts = Counter(outcome.status for outcome in outcomes)
            rows.append([name, *(counts[column] for column in COLUMNS), round(sum(o.seconds for o in outcomes))])
        return "".join(f"| {name:<18} | {' | '.join(f'{cell:>7}' for cell in cells)} |\n" for name, *cells in rows)


class Expected:
    """A file of expected/. Without one, every sub-test is expected to pass or skip."""

    def __init__(self, path: Path | None, device: Device) -> None:
        self.path = path
        self.fields = json.loads(path.read_text()) if path else {}
        if not re.search(self.fields.get("device", ""), device.name):
            raise Refusal(f"{path} is for a device matching {self.fields['device']!r}, not {device.name!r}")

    def arguments(self, suite: str) -> list[str]:
        return list(self.fields.get("arguments", {}).get(suite, []))

    def changes(self, statuses: dict[str, str]) -> list[str]:
        if not self.path:
            return [f"{key}: {status}" for key, status in statuses.items() if status not in GOOD]
        expected = self.fields["results"]
        return [
            f"{key}: {status}, expected {expected.get(key, 'no such sub-test')}"
            for key, status in statuses.items()
            if status != expected.get(key)
        ]

    def vanished(self, suite: str, jobs: Sequence[Job]) -> list[str]:
        """The expected sub-tests of a suite that are not among all its jobs."""
        keys = {job.key for job in jobs}
        return [key for key in self.fields.get("results", {}) if key.startswith(f"{suite}/") and key not in keys]

    def unexplained(self) -> list[str]:
        """The expected failures for which the file gives no reason."""
        results, reasons = self.fields.get("results", {}), self.fields.get("reasons", {})
        return [key for key, status in results.items() if status not in GOOD and key not in reasons]

    def update(self, statuses: dict[str, str], vanished: Sequence[str]) -> None:
        assert self.path
        results = self.fields["results"] | statuses
        self.fields["results"] = {key: results[key] for key in sorted(results) if key not in vanished}
        write_json(self.path, self.fields)
