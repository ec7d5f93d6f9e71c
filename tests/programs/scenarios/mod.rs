//! Runs the C scenarios under `tests/scenarios`; `support/scenario.h` there says what passing means.

mod programs;

use std::fs;
use std::path::Path;

use clast_harness::{Output, Sandbox, Trial, library, skip, target_program, validating};

use programs::{EXECUTABLES, SOURCES, c_files};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (executable, dir) in EXECUTABLES {
        for file in c_files(dir) {
            let text = fs::read_to_string(Path::new(SOURCES).join(&file)).expect("a C file");
            let heads = text.split("\nSCENARIO(").skip(1);
            let runs = heads.flat_map(|rest| runs(rest.split(')').next().unwrap_or(rest)));
            trials.extend(runs.map(|words| trial(executable, &file, words)));
        }
    }
    trials
}

/// The name and the variant words of each run that the macro's arguments ask for.
fn runs(arguments: &str) -> Vec<Vec<String>> {
    arguments.split(',').fold(vec![Vec::new()], |runs, list| {
        let words = list.replace('"', " ");
        let extend = |run: &Vec<String>| -> Vec<_> {
            let with = |word: &str| [run.as_slice(), &[word.to_owned()]].concat();
            words.split_whitespace().map(with).collect()
        };
        runs.iter().flat_map(extend).collect()
    })
}

fn trial(executable: &'static str, file: &Path, words: Vec<String>) -> Trial {
    let file = file.file_name().expect("a file").display().to_string();
    let name = format!(
        "scenarios/{}/{}",
        file.trim_end_matches(".c"),
        words.join("/")
    );
    crate::trial(name, move || {
        if words[0] == "validation_reports" && !validating() {
            skip("there is no validation layer");
        }
        let dir = programs::built();
        let sandbox = Sandbox::default()
            .layer("VK_LAYER_CLAST_probe", dir)
            .env("CLTEST_PROGRAMS", dir)
            .env("CLTEST_LIBRARY", library())
            .env("CLTEST_COMPILER", library().with_file_name("clast-cc"));
        let output = sandbox.run(target_program(dir.join(executable)).arg(&file).args(&words));

        if let Some(reason) = notes(&sandbox, "skipped").pop() {
            skip(&reason);
        }
        let verdict = judge(&sandbox, &output);
        match (verdict, notes(&sandbox, "expected-complaint").pop()) {
            (Ok(()), None) => Ok(()),
            (Ok(()), Some(expected)) => Err(format!("nothing reported {expected}\n{output}")),
            (Err(complaint), Some(expected)) if complaint.contains(&expected) => Ok(()),
            (Err(complaint), _) => Err(complaint),
        }
    })
}

/// The lines that the scenario left in a file.
fn notes(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let bytes = fs::read(sandbox.path(name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes)
        .lines()
        .map(str::to_owned)
        .collect()
}

fn judge(sandbox: &Sandbox, output: &Output) -> Result<(), String> {
    const OWN_STATUS: i32 = 42;
    let complain = |text: &str| Err(format!("{text}\n{output}"));
    let failure = notes(sandbox, "failure");
    if !failure.is_empty() {
        return complain(&failure.join(" "));
    }
    output.require_status(OWN_STATUS)?;
    if notes(sandbox, "passed").is_empty() {
        return complain("the scenario did not reach its end");
    }
    for (name, wanted) in [("expected-log", true), ("forbidden-log", false)] {
        let is_wrong = |text: &String| output.stderr.contains(text) != wanted;
        if let Some(text) = notes(sandbox, name).into_iter().find(is_wrong) {
            return complain(&format!(
                "the log {} {text:?}",
                if wanted { "lacks" } else { "has" }
            ));
        }
    }

    let Ok(probe) = fs::read(sandbox.path("probe")) else {
        return complain("the probe layer was not loaded");
    };
    let field = |index: usize| i32::from_ne_bytes(probe.as_chunks().0[index]);
    let [instances, devices, may_remain] = [0, 1, 2].map(field);
    if may_remain == 0 && (instances, devices) != (0, 0) {
        return complain(&format!(
            "Vulkan objects are left: {instances} instances, {devices} devices"
        ));
    }
    Ok(())
}
