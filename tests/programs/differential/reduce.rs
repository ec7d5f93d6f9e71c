//! Cuts a program down for as long as it still fails.

use std::ops::Range;

use super::program::{Program, Route};

/// Tries a plainer route, and then removes ever shorter runs of statements, and the heads of blocks.
pub fn reduce(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let Route { linked, spirv, .. } = program.route;
    for (linked, spirv) in [(false, false), (linked, false), (false, spirv)] {
        let promoted = spirv && program.route.promoted;
        let route = Route {
            linked,
            spirv,
            promoted,
        };
        let candidate = Program {
            route,
            ..program.clone()
        };
        if route == program.route || fails(&candidate) {
            program = candidate;
            break;
        }
    }

    let with = |lines: &[&str]| {
        let body = lines.join("\n") + "\n";
        Program::new(program.route, &program.options, &program.macros, &body)
    };
    let mut lines: Vec<_> = program.body.lines().collect();
    if !program.route.linked {
        lines.retain(|line| !line.starts_with('#'));
    }
    let mut run = lines.len().next_power_of_two() / 8;
    loop {
        let before = lines.len();
        // From the end, so that uses go before their declarations.
        let mut end = lines.len();
        while end > 0 {
            let Some(range) = statements_before(&lines, end, run.max(1)) else {
                end -= 1;
                continue;
            };
            let (head, tail) = (&lines[..range.start], &lines[range.end..]);
            let mut candidates = vec![[head, tail].concat()];
            let is_inner_block = range.len() > 1 && lines[range.start].starts_with(' ');
            if run <= 1 && is_inner_block {
                candidates.push([head, &lines[range.start + 1..range.end - 1], tail].concat());
            }
            match candidates.into_iter().find(|lines| fails(&with(lines))) {
                Some(smaller) => {
                    end -= lines.len() - smaller.len();
                    lines = smaller;
                }
                // The statements inside a block come next.
                None if depth_change(lines[end - 1]) < 0 => end -= 1,
                None => {
                    end = (range.start..end)
                        .rfind(|&at| depth_change(lines[at]) < 0)
                        .map_or(range.start, |at| at + 1)
                }
            }
        }
        if run <= 1 && lines.len() == before {
            return with(&lines);
        }
        run /= 3;
    }
}

/// The lines of up to `count` whole statements or declarations of one block that end at `end`.
fn statements_before(lines: &[&str], end: usize, count: usize) -> Option<Range<usize>> {
    let (mut depth, mut starts) = (0, Vec::new());
    for at in (0..end).rev() {
        depth -= depth_change(lines[at]);
        if depth < 0 || starts.len() == count {
            break;
        }
        if depth == 0 {
            starts.push(at);
        }
    }
    Some(*starts.last()?..end)
}

fn depth_change(line: &str) -> isize {
    let count = |texts: [&str; 2]| texts.map(|text| line.matches(text).count() as isize);
    let ([braces, conditions], [closed, ended]) = (count(["{", "#if"]), count(["}", "#endif"]));
    braces + conditions - closed - ended
}
