//! Checks the invariants that the module's documentation states.

use super::{BlockId, Cfg, Choice, Function, Module, Op, Place, Scalar, Temp, Type, Value};

/// Names the first function, block and instruction that breaks an invariant.
pub fn verify(module: &Module, memory_is_lowered: bool) -> Result<(), String> {
    for function in &module.functions {
        let mut verifier = Verifier {
            module,
            function,
            cfg: Cfg::new(function),
            defined: vec![None; function.temp_count as usize],
            memory_is_lowered,
        };
        for block in verifier.cfg.order.clone() {
            verifier
                .block(block)
                .map_err(|fault| format!("{}, b{block}: {fault}", function.name))?;
        }
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    cfg: Cfg,
    defined: Vec<Option<(BlockId, Type)>>,
    memory_is_lowered: bool,
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn matches(args: &[Value], params: &[Temp]) -> bool {
    let types = args.iter().map(|arg| arg.ty());
    types.eq(params.iter().map(|param| param.ty))
}

impl Verifier<'_> {
    fn block(&mut self, id: BlockId) -> Result<(), String> {
        let block = &self.function.blocks[id];
        self.define(id, &block.params)?;
        for instruction in &block.instructions {
            self.uses(id, &instruction.args)?;
            let sound = match instruction.op {
                Op::Call(callee) => {
                    let callee = &self.module.functions[callee];
                    let results = instruction.results.iter().map(|result| &result.ty);
                    matches(&instruction.args, &callee.blocks[0].params)
                        && results.eq(&callee.results)
                }
                op => op.access().is_none_or(|access| {
                    let operand = match access.place {
                        Place::Pointer(_) => Scalar::Pointer,
                        Place::Physical { .. } => Scalar::I64,
                        Place::Element(_) => Scalar::I32,
                    };
                    instruction.args[0].scalar() == operand
                }),
            };
            require(sound, || format!("`{instruction}` has the wrong types"))?;
            self.define(id, &instruction.results)?;
        }
        let end = &block.terminator;
        self.uses(id, &end.args)?;
        let (operands, jumps): (Vec<Type>, usize) = match &end.choice {
            Choice::Jump => (Vec::new(), 1),
            Choice::Branch => (vec![Scalar::Bool.into()], 2),
            Choice::Switch(cases) => (vec![Scalar::I32.into()], cases.len() + 1),
            Choice::Return => (self.function.results.clone(), 0),
        };
        let mut targets: Vec<BlockId> = end.jumps.iter().map(|jump| jump.target).collect();
        targets.sort_unstable();
        targets.dedup();
        require(
            end.args.iter().map(|arg| arg.ty()).eq(operands)
                && (targets.len(), end.jumps.len()) == (jumps, jumps)
                && !targets.contains(&0),
            || "the terminator is malformed".into(),
        )?;
        for jump in &end.jumps {
            self.uses(id, &jump.args)?;
            let params = &self.function.blocks[jump.target].params;
            require(matches(&jump.args, params), || {
                format!("`{jump}` has the wrong types")
            })?;
        }
        Ok(())
    }

    fn define(&mut self, block: BlockId, temps: &[Temp]) -> Result<(), String> {
        for temp in temps {
            let earlier = self.defined[temp.id as usize].replace((block, temp.ty));
            require(earlier.is_none(), || format!("{temp} is defined twice"))?;
        }
        Ok(())
    }

    fn uses(&self, block: BlockId, values: &[Value]) -> Result<(), String> {
        for value in values {
            require(
                !self.memory_is_lowered || value.scalar() != Scalar::Pointer,
                || format!("{value} is still a pointer"),
            )?;
            if let Some(temp) = value.temp() {
                let sound = self.defined[temp.id as usize]
                    .is_some_and(|(home, ty)| ty == temp.ty && self.cfg.dominates(home, block));
                require(sound, || format!("{temp} is used where it is not defined"))?;
            }
        }
        Ok(())
    }
}
