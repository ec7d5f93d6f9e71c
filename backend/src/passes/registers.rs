//! Estimates how many registers a work-item needs, so that the runtime can advise smaller
//! work-groups for a kernel that needs many. A wrong estimate costs only speed.
//!
//! The blocks are put in one order, with each loop's together. A value takes its registers from its
//! definition to its last use, or to the end of a loop that uses it and does not define it.

use clast_binary::shader::Shader;
use clast_binary::target::Target;

use crate::error::Error;
use crate::id::Table;
use crate::ir::{BlockId, Cfg, Function, FunctionId, Loops, Module, Op, Scalar, Temp, Value};

pub fn count_registers(module: &mut Module, _: &Target, shader: &mut Shader) -> Result<(), Error> {
    let arrays = u32::try_from(shader.private_bytes / 4).unwrap_or(u32::MAX);
    shader.registers = for_values(module).saturating_add(arrays);
    Ok(())
}

/// The most registers that the kernel's values take at once. Its arrays are not counted.
pub fn for_values(module: &Module) -> u32 {
    let mut peaks = Table::filled(0, module.functions.len());
    for id in module.callers_first().into_iter().rev() {
        peaks[id] = peak(&module.functions[id], &peaks);
    }
    peaks[FunctionId::KERNEL]
}

/// The stretch of code in which a value takes registers. `start` and `end` count instructions in
/// the order of the blocks.
#[derive(Clone, Copy)]
struct Life {
    block: BlockId,
    start: usize,
    end: usize,
    registers: u32,
}

fn registers(temp: Temp) -> u32 {
    match temp.ty.scalar {
        Scalar::Bool => 0,
        _ => temp.ty.bytes().div_ceil(4),
    }
}

/// The most registers in use at once. `callees` has that of each function that this one calls.
fn peak(function: &Function, callees: &Table<FunctionId, u32>) -> u32 {
    let loops = Loops::new(&Cfg::new(function));
    let mut starts = vec![0];
    for &id in &loops.order {
        starts.push(starts[starts.len() - 1] + function.blocks[id].instructions.len() + 1);
    }
    let mut changes = vec![0i64; starts[loops.order.len()] + 1];
    let mut lives = function.temp_table(None::<Life>);
    for (&block, &first) in loops.order.iter().zip(&starts) {
        let mut note = |at: usize, used: &mut dyn Iterator<Item = &Value>, defined: &[Temp]| {
            for temp in used.filter_map(|value| value.temp()) {
                if let Some(life) = &mut lives[temp.id] {
                    let around = loops.around(block);
                    let repeating = around.take_while(|&header| !loops.holds(header, life.block));
                    let end = repeating
                        .last()
                        .map(|header| starts[loops.spans[header].end]);
                    life.end = life.end.max(end.unwrap_or(at));
                }
            }
            for &temp in defined {
                lives[temp.id] = Some(Life {
                    block,
                    start: at,
                    end: at,
                    registers: registers(temp),
                });
            }
        };
        let code = &function.blocks[block];
        note(first, &mut [].iter(), &code.params);
        for (at, each) in (first..).zip(&code.instructions) {
            let defined: &[Temp] = match each.op {
                // The driver can get these again at no cost.
                Op::Input(..) | Op::BuiltIn(..) | Op::Specialization(_) | Op::Buffer(_) => &[],
                _ => &each.results,
            };
            note(at, &mut each.args.iter(), defined);
            if let Op::Call(callee) = each.op {
                changes[at] += i64::from(callees[callee]);
                changes[at + 1] -= i64::from(callees[callee]);
            }
        }
        let end = &code.terminator;
        let mut passed = (end.args.iter()).chain(end.jumps.iter().flat_map(|jump| &jump.args));
        note(first + code.instructions.len(), &mut passed, &[]);
    }
    for life in lives.iter().flatten() {
        changes[life.start] += i64::from(life.registers);
        changes[life.end] -= i64::from(life.registers);
    }
    let in_use = changes.iter().scan(0, |sum, change| {
        *sum += change;
        Some(*sum)
    });
    u32::try_from(in_use.max().unwrap_or(0)).unwrap_or(u32::MAX)
}
