"""Runs run.py against a fake CTS and a fake OpenCL loader."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from suites import load_suites, select

HERE = Path(__file__).resolve().parent

LOADER = r"""
#include <string.h>
int clGetPlatformIDs(unsigned n, const char **ids, unsigned *count) {
    ids[0] = "other", ids[1] = "clast", *count = 2;
    return 0;
}
int clGetPlatformInfo(const char *id, unsigned name, size_t n, char *out, size_t *size) { return !strcpy(out, id); }
int clGetDeviceIDs(const char *id, long type, unsigned n, const char **ids, unsigned *count) { return !(*ids = id); }
int clGetDeviceInfo(const char *id, unsigned name, size_t n, char *out, size_t *size) {
    return !strcpy(out, name == 0x102B ? "Fake GPU" : id);
}
"""

PROGRAM = r"""#!/bin/sh
if [ "$1" = --list ]; then
    printf '\t%s\n' good skipped bad crash silent hang crash_at_exit good_too elsewhere
    exit
fi
echo "$CL_PLATFORM_INDEX $*" >>"$0.calls"
case "$*" in *elsewhere*) vendor=other ;; *) vendor=clast ;; esac
echo "Compute Device Name = Fake GPU, Compute Device Vendor = $vendor, Compute Device Version = 3.0"
verdict() { echo "$test $2"; results="$results${results:+,} \"$test\": \"$1\""; }
for test; do
    case $test in -*) continue ;; esac
    echo "$test..."
    case $test in
    skipped) verdict skip "test not supported" ;;
    bad) verdict fail FAILED; status=1 ;;
    crash) kill -TERM $$ ;;
    silent) exit ;;
    hang) sleep 600 ;;
    *) verdict pass passed ;;
    esac
done
echo "{\"results\": {$results}}" >"$CL_CONFORMANCE_RESULTS_FILENAME"
case "$*" in *crash_at_exit*) kill -TERM $$ ;; esac
exit ${status:-0}
"""

SUITES = """
[core]
fake = { program = "fake/test_fake", arguments = ["-w"] }
part = { program = "fake/test_fake", tests = ["good*"] }
[later]
absent = { program = "absent/test_absent" }
"""


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        compile_loader = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", str(self.root / "libOpenCL.so.1")]
        subprocess.run(compile_loader, input=LOADER, text=True, check=True)
        self.program = self.root / "test_conformance/fake/test_fake"
        self.program.parent.mkdir(parents=True)
        self.program.write_text(PROGRAM)
        self.program.chmod(0o755)
        (self.root / "suites.toml").write_text(SUITES)

    def run_cts(self, status, *arguments):
        command = [sys.executable, "-B", HERE / "run.py", ".", "--suites", "suites.toml", "--out", "out", *arguments]
        environment = os.environ | {"LD_LIBRARY_PATH": str(self.root)}
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def statuses(self):
        results = json.loads((self.root / "out/results.json").read_text())["results"]
        return {key: result["status"] for key, result in results.items()}

    def calls(self):
        return self.program.with_suffix(".calls").read_text().splitlines()

    def expect(self, results, **fields):
        (self.root / "expected.json").write_text(json.dumps({"device": "Fake", "results": results, **fields}))
        return "--expected=expected.json"

    def test_each_sub_test_gets_its_own_verdict(self):
        output = self.run_cts(1, "fake", "--exclude", "fake/elsewhere", "--exclude", "fake/hang")
        verdicts = {"good": "pass", "good_too": "pass", "skipped": "skip", "bad": "fail", "silent": "fail"}
        verdicts |= {"crash": "crash", "crash_at_exit": "crash"}
        self.assertEqual(self.statuses(), {f"fake/{test}": status for test, status in verdicts.items()})
        self.assertRegex(output, r"total +\| +2 \| +1 \| +2 \| +2 \| +0 \| +0 \|")
        self.assertEqual(self.calls()[1:3], ["1 -w silent crash_at_exit good_too", "1 -w crash_at_exit good_too"])
        self.assertEqual((self.root / "out/logs/fake/bad.log").read_text(), "bad...\nbad FAILED\n")

    def test_sub_tests_share_processes(self):
        self.run_cts(0, "fake/good*", "fake/skipped", "--batch", "2", "-j1")
        self.assertEqual(self.calls(), ["1 -w good good_too", "1 -w skipped"])

    def test_a_hang_is_a_failure(self):
        self.run_cts(1, "fake/hang", "fake/good*", "--test-limit", "2")
        self.assertEqual(list(self.statuses().values()), ["pass", "pass", "timeout"])

    def test_a_suite_past_its_limit_leaves_the_next_alone(self):
        self.run_cts(1, "fake/hang", "fake/crash_at_exit", "part", "--suite-limit", "2", "-j1")
        self.assertEqual(list(self.statuses().values()), ["timeout", "timeout", "pass", "pass"])

    def test_a_spent_budget_records_nothing_of_what_it_cut_short(self):
        self.run_cts(0, "fake/good")
        self.run_cts(3, "fake/good", "fake/hang", "--resume", "--budget", "0.2")
        self.assertEqual(self.statuses(), {"fake/good": "pass"})

    def test_resume_runs_the_rest_and_retry_the_failures_too(self):
        self.run_cts(1, "fake/good", "fake/bad")
        self.run_cts(1, "fake/good", "fake/bad", "fake/skipped", "--resume")
        self.run_cts(1, "fake/good", "fake/bad", "fake/skipped", "--retry")
        self.assertEqual(self.calls(), ["1 -w good bad", "1 -w skipped", "1 -w bad"])

    def test_any_change_from_the_expected_results_fails(self):
        self.run_cts(0, "fake/bad", self.expect({"fake/bad": "fail"}, arguments={"fake": ["-z"]}))
        self.assertEqual(self.calls(), ["1 -w -z bad"])
        expected = self.expect({"part/good": "fail", "part/good_once": "pass", "fake/skipped": "pass"})
        output = self.run_cts(1, "part", "fake/skipped", expected)
        self.assertEqual(output.count("UNEXPECTED"), 4, output)
        self.run_cts(0, "part", "fake/skipped", expected, "--update")
        self.run_cts(0, "part", "fake/skipped", expected)

    def test_an_unbuilt_suite_is_not_a_success(self):
        self.assertIn("NOT RUN absent", self.run_cts(3, "later", "part"))

    def test_refusals_name_their_cause(self):
        self.assertIn("found: 'other', 'clast'", self.run_cts(2, "part", "--platform", "PoCL"))
        self.assertIn("not the device meant", self.run_cts(2, "fake/elsewhere"))
        self.assertIn("'typo'", self.run_cts(2, "typo"))
        self.assertIn("'typo'", self.run_cts(2, "fake/typo"))
        self.assertIn("not 'Fake GPU'", self.run_cts(2, "part", self.expect({}, device="llvmpipe")))

    def test_the_short_list_names_suites_of_the_full_one(self):
        selectors = [line for line in (HERE / "short.txt").read_text().splitlines() if not line.startswith("#")]
        chosen = select(load_suites(HERE / "suites.toml"), selectors)
        self.assertEqual({suite.group for suite, _ in chosen}, {"core"})
