//! The harness's own promise that no test is skipped quietly.

use std::env;

use clast_harness::*;

/// Set where this test is run as its own subject, to the reason for which it skips.
const REASON: &str = "CLTEST_REASON";

#[test]
fn a_skip_is_counted_and_must_be_expected() {
    if let Ok(reason) = env::var(REASON) {
        Case::default().run_bare(|| skip(&reason));
    }
    let summary = |reason: &str, skips: &str, minimal: &str| {
        let mut command = this_program();
        command.args(["--exact", "skips::a_skip_is_counted_and_must_be_expected"]);
        let variables = [
            (REASON, reason),
            ("CLTEST_SKIPS", skips),
            ("CLAST_MINIMAL", minimal),
        ];
        let output = command.envs(variables).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(text.contains(reason), "{text}");
        text
    };
    let skipped = "ok. 0 passed; 0 failed; 1 ignored";
    let failed = "FAILED. 0 passed; 1 failed; 0 ignored";
    let listed = "the device lacks cl_khr_fp64";
    assert!(summary("a whim", "", "1").contains(skipped));
    assert!(summary("a whim", "expected", "1").contains(failed));
    assert!(summary(listed, "expected", "1").contains(skipped));
    assert!(summary(listed, "expected", "").contains(failed));
}
