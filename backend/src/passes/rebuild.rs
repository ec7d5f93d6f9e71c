//! Makes a function anew, one instruction at a time, for passes that replace one by several.

use std::iter;

use crate::id::Table;
use crate::ir::{Builder, Cfg, Function, Instruction, Jump, Temp, TempId, Type, Value, Values};

/// What a pass makes of each part of a function. A value may become several of one type, which then
/// stand in a row wherever it stood.
pub trait Rewriter {
    fn ty(&self, ty: Type) -> Type {
        ty
    }

    /// How many values one of this type becomes. A scalar stays one.
    fn count(&self, _ty: Type) -> usize {
        1
    }

    fn types(&self, old: impl Iterator<Item = Type>) -> Vec<Type> {
        (old.flat_map(|ty| iter::repeat_n(self.ty(ty), self.count(ty)))).collect()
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
        let results = self.types(old.results.iter().map(|each| each.ty));
        match results[..] {
            [ty] => smallvec::smallvec![b.op(old.op, args, ty)],
            _ => b.push(old.op, args, &results),
        }
    }
}

/// Blocks keep their IDs.
pub fn rebuild(function: &mut Function, rewriter: &mut impl Rewriter) {
    let results = rewriter.types(function.results.iter().copied());
    let mut b = Builder::new(function.name.clone(), results);
    for block in &function.blocks {
        let id = b.block(rewriter.types(block.params.iter().map(|param| param.ty)));
        b.set_unroll(id, block.unroll);
    }
    let mut values = function.temp_table(Values::new());
    for (rank, id) in Cfg::new(function).order.into_iter().enumerate() {
        let block = &function.blocks[id];
        define(&block.params, b.enter(id), &mut values, rewriter);
        if rank == 0 {
            rewriter.start(&mut b);
        }
        for old in &block.instructions {
            b.position = old.position;
            let args = operands(&old.args, &values, &mut b, rewriter);
            let results = rewriter.instruction(&mut b, old, &args);
            define(&old.results, results, &mut values, rewriter);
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

fn define(old: &[Temp], new: Values, values: &mut Table<TempId, Values>, rewriter: &impl Rewriter) {
    let mut new = new.into_iter();
    for temp in old {
        values[temp.id] = new.by_ref().take(rewriter.count(temp.ty)).collect();
    }
}

fn operands(
    old: &[Value],
    values: &Table<TempId, Values>,
    b: &mut Builder,
    rewriter: &mut impl Rewriter,
) -> Values {
    let renew = |&value: &Value| match value {
        Value::Temp(temp) => values[temp.id].clone(),
        constant => smallvec::smallvec![rewriter.constant(b, constant)],
    };
    old.iter().flat_map(renew).collect()
}
