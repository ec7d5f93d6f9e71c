//! Splits a switch with too many cases by halves. SPIR-V allows 16,383, and Mesa tests them one by one.

use std::collections::BTreeMap;

use super::edit::Editor;
use crate::ir::{Choice, Jump, Module, Op, Scalar, Spv, Terminator, Value};

const MOST_CASES: usize = 1024;

pub fn split_switches(module: &mut Module) {
    for function in &mut module.functions {
        for block in function.blocks.ids() {
            let end = &function.blocks[block].terminator;
            let Choice::Switch(cases) = &end.choice else {
                continue;
            };
            let mut values: Vec<(u32, usize)> = (cases.iter().zip(0..))
                .flat_map(|(values, jump)| values.iter().map(move |&value| (value, jump)))
                .collect();
            if values.len() > MOST_CASES {
                values.sort_unstable();
                let end = end.clone();
                search(&mut Editor::new(function, block), &end, &values);
            }
        }
    }
}

/// `values` are some of the cases of `switch`, in order, each with the number of its jump.
fn search(editor: &mut Editor<'_>, switch: &Terminator, values: &[(u32, usize)]) {
    if values.len() <= MOST_CASES {
        let mut cases: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for &(value, jump) in values {
            cases.entry(jump).or_default().push(value);
        }
        let jumps = cases.keys().map(|&jump| &switch.jumps[jump]);
        let jumps = jumps.chain(switch.jumps.last()).cloned().collect();
        let choice = Choice::Switch(cases.into_values().collect());
        editor.terminate(choice, &switch.args, jumps);
        return;
    }
    let (block, halves) = (editor.block, values.split_at(values.len() / 2));
    let jumps = [halves.0, halves.1].map(|half| {
        editor.add_block(Vec::new(), Terminator::new(Choice::Return, &[], Vec::new()));
        let jump = Jump::new(editor.block, &[]);
        search(editor, switch, half);
        jump
    });
    editor.block = block;
    let operands = [switch.args[0], Value::u32(halves.1[0].0)];
    let is_low = editor.compute(Op::Core(Spv::ULessThan), &operands, Scalar::Bool);
    editor.terminate(Choice::Branch, &[is_low], jumps.into());
}
