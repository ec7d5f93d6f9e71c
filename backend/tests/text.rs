//! Runs each `.ir` file under `tests/`. A file holds modules in the IR's text form, with a line of
//! `---` between them. A module's comments say what to do with it:
//!
//! | Comment | Meaning |
//! | --- | --- |
//! | `RUN: STEPS` | The module is read and verified, and these steps succeed |
//! | `FAIL: STEPS` | Reading it, verifying it or one of these steps fails |
//! | `CHECK: TEXT` | A line of that run's output, after the last one checked, has this; `...` is any text |
//! | `NOT: TEXT` | No line of that run's output has this |
//!
//! A step is the name of a pass, `legalize` for all of them, or `emit`. The output is the error, or
//! else the module or its SPIR-V, and then the shader's description. The device has every feature;
//! the step `minimal` takes them away, and `older` only `shaderFloatControls2`. `recent` gives its
//! floats denormals and `VK_KHR_shader_fma`, `tied_denormals` has its halves and doubles keep
//! denormals together, and `+NAME` gives it a quirk.

use std::fs;
use std::path::{Path, PathBuf};

use clast_backend::ir::{Module, verify};
use clast_backend::passes::PASSES;
use clast_binary::shader::Shader;
use clast_binary::target::{Target, Ties};
use libtest_mimic::{Arguments, Failed, Trial};
use rspirv::binary::Disassemble;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let list = |directory: &Path| -> Vec<PathBuf> {
        let entries = fs::read_dir(directory).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    };
    let mut files: Vec<PathBuf> = (list(&root).iter().filter(|path| path.is_dir()))
        .flat_map(|directory| list(directory))
        .collect();
    // A pass that has no file of its own fails for the lack of it.
    files.extend((PASSES.iter()).map(|pass| root.join(format!("passes/{}.ir", pass.name))));
    files.sort();
    files.dedup();
    let trial = |file: PathBuf| {
        let name = file.strip_prefix(&root).unwrap().display().to_string();
        Trial::test(name, move || {
            fs::read_to_string(file)?
                .split("\n---\n")
                .try_for_each(case)
        })
    };
    let trials = files.into_iter().map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn case(text: &str) -> Result<(), Failed> {
    let comments = text.lines().filter_map(|line| line.split_once("// "));
    let (mut output, mut checked) = (None, 0);
    for (directive, rest) in comments.filter_map(|(_, comment)| comment.split_once(':')) {
        let rest = rest.trim();
        let complain = |what: &str, output: &str| format!("`{rest}` {what}\n{output}\nfor\n{text}");
        let find = |output: &str, from: usize| {
            let mut lines = output.lines().skip(from);
            lines.position(|line| matches(line, rest))
        };
        match (directive, output.as_deref()) {
            ("RUN" | "FAIL", _) => {
                let result = match (run(text, rest), directive) {
                    (Ok(result), "RUN") | (Err(result), "FAIL") => result,
                    (Ok(result), _) => return Err(complain("succeeds:", &result).into()),
                    (Err(error), _) => return Err(complain("fails:", &error).into()),
                };
                (output, checked) = (Some(result), 0);
            }
            ("CHECK", Some(output)) => {
                checked += 1 + find(output, checked).ok_or(complain("is not in", output))?;
            }
            ("NOT", Some(output)) if find(output, 0).is_some() => {
                return Err(complain("is in", output).into());
            }
            ("CHECK" | "NOT", None) => return Err(complain("comes before any run", "").into()),
            _ => {}
        }
    }
    match checked {
        0 => Err(format!("nothing is checked for\n{text}").into()),
        _ => Ok(()),
    }
}

fn matches(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("...");
    (parts.try_fold(line, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn run(text: &str, steps: &str) -> Result<String, String> {
    let mut module: Module = text.parse()?;
    verify(&module)?;
    let (mut target, mut shader) = (Target::full(), Shader::default());
    let describe = |error: clast_backend::Error| error.to_string();
    for step in steps.split_whitespace() {
        match step {
            "minimal" => target = Target::minimal(),
            "tied_denormals" => {
                target.denormal_ties = Ties::HalfAndDouble;
                for float in [&mut target.half, &mut target.double].into_iter().flatten() {
                    float.denorm_preserve = true;
                }
            }
            "older" => target.float_controls2 = false,
            "recent" => (target.single.fma, target.single.denorm_preserve) = (true, true),
            "legalize" => {
                (module, shader) = clast_backend::legalize(module, &target).map_err(describe)?;
            }
            "emit" => shader = clast_backend::emit(&module, &target, shader).map_err(describe)?,
            _ if step.starts_with(['+', '-']) => {
                target.quirks = target.quirks.with(&step.parse().unwrap());
            }
            _ => {
                let pass = PASSES.iter().find(|pass| pass.name == step);
                let pass = pass.unwrap_or_else(|| panic!("no step is called {step}"));
                (pass.run(&mut module, &target, &mut shader)).map_err(describe)?;
            }
        }
    }
    let code = match std::mem::take(&mut shader.spirv) {
        words if words.is_empty() => module.to_string(),
        words => rspirv::dr::load_words(words).unwrap().disassemble(),
    };
    Ok(format!("{code}\n{shader:?}"))
}
