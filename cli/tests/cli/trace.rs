use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::{CLAST, assert_contains, expect, scratch};

/// Traces a program that exits with `code`; returns what was printed, and the events.
fn trace(code: i32, program: &[&str]) -> (String, Vec<Value>) {
    let directory = scratch();
    let file = directory.path().join("trace.json");
    fs::write(&file, "an earlier trace").unwrap();
    let mut command = Command::new(CLAST);
    command
        .args(["trace", "-o", "trace.json", "--"])
        .args(program);
    let text = expect(
        code,
        command.current_dir(&directory).env("CLAST_CACHE", "off"),
    );
    (
        text,
        serde_json::from_slice(&fs::read(file).unwrap()).unwrap(),
    )
}

#[test]
fn a_kernel_runs_between_its_enqueue_and_the_end_of_the_read() {
    let (text, events) = trace(0, &[CLAST, "probe", "0"]);
    assert_contains(&text, "reverse_squares");
    let span = |key: &str, value: &str| {
        let event = events
            .iter()
            .find(|event| event[key] == value)
            .expect(value);
        let start = event["ts"].as_f64().unwrap();
        (start, start + event["dur"].as_f64().unwrap())
    };
    let (enqueue, kernel) = (
        span("name", "clEnqueueNDRangeKernel"),
        span("name", "reverse_squares"),
    );
    let read = span("name", "clEnqueueReadBuffer");
    // The device's clock is matched to the host's to well within this many microseconds.
    const SKEW: f64 = 20_000.0;
    assert!(
        enqueue.0 - SKEW < kernel.0 && kernel.1 < read.1 + SKEW,
        "{enqueue:?} {kernel:?} {read:?}"
    );
    assert!(span("cat", "build").1 < read.1);
    assert!(span("cat", "transfer").1 >= kernel.1);
}

#[test]
fn a_program_killed_in_mid_event_leaves_a_valid_trace_and_its_table() {
    let script = r#"printf '%s\n' '[' "$1" "$2" '{"cat":"ker' >"$CLAST_TRACE"; kill -KILL $$"#;
    let [short, long] =
        [500, 1500].map(|time| format!(r#"{{"cat":"kernel","name":"a\nb","dur":{time}}},"#));
    let (text, events) = trace(128 + 9, &["sh", "-c", script, "sh", &short, &long]);
    assert_eq!(events.len(), 2);
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&words, r"2 2.000 1000.0 1500.0 a\nb");
}

#[test]
fn a_table_has_the_ten_longest_and_short_names() {
    let event = |time| {
        format!(
            r#"{{"cat":"kernel","name":"{}{time}","dur":{time}}},"#,
            "k".repeat(500)
        )
    };
    let events: Vec<String> = (1..=13).map(event).collect();
    let script = r#"printf '[\n%s\n' "$1" >"$CLAST_TRACE""#;
    let (text, _) = trace(0, &["sh", "-c", script, "sh", &events.join("\n")]);
    let rows: Vec<&str> = text.trim().lines().skip(1).take(11).collect();
    assert!(rows[0].ends_with("k13") && rows[0].len() < 110, "{text}");
    assert!(rows[9].ends_with("k4"), "{text}");
    let rest = Vec::from_iter(rows[10].split_whitespace()).join(" ");
    assert_eq!(rest, "3 0.006 2.0 3.0 (3 others)");
}

#[test]
fn a_sycl_kernel_is_named_by_its_type() {
    let event = r#"{"cat":"kernel","name":"_ZTSN3app7kernels3sumIfNS_4WideEEE","dur":1},"#;
    let script = r#"printf '[\n%s\n' "$1" >"$CLAST_TRACE""#;
    let (text, _) = trace(0, &["sh", "-c", script, "sh", event]);
    assert_contains(&text, "  sum<float, Wide>\n");
}

#[test]
fn a_program_without_opencl_leaves_an_empty_trace() {
    let (text, events) = trace(0, &["true"]);
    assert_contains(&text, "no OpenCL call");
    assert!(events.is_empty());
}

#[test]
fn a_switch_in_the_variable_names_no_file() {
    for value in ["off", "0", "1", "timeline"] {
        let directory = scratch();
        let mut command = Command::new(CLAST);
        command
            .args(["run", CLAST, "probe"])
            .current_dir(&directory);
        let text = expect(0, command.env("CLAST_TRACE", value));
        assert_eq!(text.contains("ignoring CLAST_TRACE"), value == "1");
        assert_eq!(directory.path().join(value).exists(), value == "timeline");
    }
}
