//! Removes the instructions and block parameters that no effect depends on.

use crate::id::Table;
use crate::ir::{BlockId, Function, Instruction, Module, TempId, Value};

pub fn remove_dead_code(module: &mut Module) {
    module.functions.iter_mut().for_each(sweep);
}

fn live_temps(function: &Function) -> Table<TempId, bool> {
    let mut inputs = function.temp_table(Vec::<Value>::new());
    let mut pending: Vec<Value> = Vec::new();
    for block in &function.blocks {
        for instruction in &block.instructions {
            match instruction.results.first() {
                Some(result) if !instruction.op.has_effect() => {
                    inputs[result.id].extend(&instruction.args);
                }
                _ => pending.extend(&instruction.args),
            }
        }
        pending.extend(&block.terminator.args);
        for jump in &block.terminator.jumps {
            for (param, &arg) in function.blocks[jump.target].params.iter().zip(&jump.args) {
                inputs[param.id].push(arg);
            }
        }
    }
    pending.extend(function.params().iter().copied().map(Value::from));
    let mut live = function.temp_table(false);
    while let Some(value) = pending.pop() {
        if let Some(temp) = value.temp() {
            live[temp.id] = true;
            pending.append(&mut inputs[temp.id]);
        }
    }
    live
}

fn sweep(function: &mut Function) {
    let live = live_temps(function);
    let kept_params: Table<BlockId, Vec<bool>> = function
        .blocks
        .iter()
        .map(|block| block.params.iter().map(|param| live[param.id]).collect())
        .collect();
    let is_needed = |instruction: &Instruction| {
        instruction.op.has_effect() || instruction.results.iter().any(|result| live[result.id])
    };
    for block in &mut function.blocks {
        block.params.retain(|param| live[param.id]);
        block.instructions.retain(is_needed);
        for jump in &mut block.terminator.jumps {
            let mut kept = kept_params[jump.target].iter();
            jump.args.retain(|_| kept.next() == Some(&true));
        }
    }
}
