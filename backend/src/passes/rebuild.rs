//! Makes a function anew, one instruction at a time, for passes that replace one by several.

use crate::id::Table;
use crate::ir::{Builder, Cfg, Function, Instruction, Jump, TempId, Type, Value, Values};

/// What a pass makes of each part of a function. Each value stays one value.
pub trait Rewriter {
    fn ty(&self, ty: Type) -> Type {
        ty
    }

    fn constant(&mut self, _b: &mut Builder, constant: Value) -> Value {
        constant
    }

    /// Adds what comes before the function's first instruction.
    fn start(&mut self, _b: &mut Builder) {}

    /// Gives the results of `old`, whose operands have become `args`. It may add blocks.
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values;

    /// Adds `old` with no change but to its types.
    fn copy(&self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let results: Vec<Type> = old.results.iter().map(|each| self.ty(each.ty)).collect();
        match results[..] {
            [ty] => smallvec::smallvec![b.op(old.op, args, ty)],
            _ => b.push(old.op, args, &results),
        }
    }
}

/// Blocks keep their IDs.
pub fn rebuild(function: &mut Function, rewriter: &mut impl Rewriter) {
    let results = function.results.iter().map(|&ty| rewriter.ty(ty));
    let mut b = Builder::new(function.name.clone(), results.collect());
    for block in &function.blocks {
        let id = b.block(block.params.iter().map(|param| rewriter.ty(param.ty)));
        b.set_unroll(id, block.unroll);
    }
    let mut values = function.temp_table(Value::u32(0));
    for (rank, id) in Cfg::new(function).order.into_iter().enumerate() {
        let block = &function.blocks[id];
        for (param, value) in block.params.iter().zip(b.enter(id)) {
            values[param.id] = value;
        }
        if rank == 0 {
            rewriter.start(&mut b);
        }
        for old in &block.instructions {
            b.position = old.position;
            let args = operands(&old.args, &values, &mut b, rewriter);
            let results = rewriter.instruction(&mut b, old, &args);
            for (result, value) in old.results.iter().zip(results) {
                values[result.id] = value;
            }
        }
        let end = &block.terminator;
        let mut renew = |old: &[Value]| operands(old, &values, &mut b, rewriter);
        let args = renew(&end.args);
        let jumps = end.jumps.iter();
        let jumps = jumps.map(|jump| Jump::new(jump.target, &renew(&jump.args)));
        let jumps = jumps.collect();
        b.terminate(end.choice.clone(), &args, jumps);
    }
    *function = b.finish();
}

fn operands(
    old: &[Value],
    values: &Table<TempId, Value>,
    b: &mut Builder,
    rewriter: &mut impl Rewriter,
) -> Values {
    let renew = |&value: &Value| match value {
        Value::Temp(temp) => values[temp.id],
        constant => rewriter.constant(b, constant),
    };
    old.iter().map(renew).collect()
}
