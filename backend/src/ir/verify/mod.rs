//! Checks the invariants that the IR's documentation states.

mod operation;

use super::{
    Block, BlockId, Cfg, Choice, Function, FunctionId, Home, Instruction, Module, Scalar, Space,
    Temp, TempId, Type, Value, mask,
};
use crate::id::{Id, Table};

type Result<T = ()> = std::result::Result<T, String>;

/// Leaves the function with a message unless a condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

/// Names the first function, block and instruction that breaks an invariant.
pub fn verify(module: &Module) -> Result {
    declarations(module)?;
    for (id, function) in module.functions.entries() {
        let name = &function.name;
        jumps(function).map_err(|fault| format!("{name}, {fault}"))?;
        let mut verifier = Verifier {
            module,
            id,
            function,
            cfg: Cfg::new(function),
            defined: function.temp_table(None),
        };
        for block in verifier.cfg.order.clone() {
            verifier
                .block(block)
                .map_err(|fault| format!("{name}, b{block}: {fault}"))?;
        }
    }
    calls_end(module)
}

fn declarations(module: &Module) -> Result {
    for function in &module.functions {
        let name = &function.name;
        require!(!function.blocks.is_empty(), "{name} has no blocks");
    }
    let kernel = module.functions.get(FunctionId::KERNEL);
    require!(
        kernel.is_some_and(|kernel| kernel.params().is_empty() && kernel.results.is_empty()),
        "the first function must be a kernel, without parameters or results"
    );
    match module.is_lowered {
        true => require!(module.variables.is_empty(), "variables are left"),
        false => require!(module.arrays.is_empty(), "arrays come before their time"),
    }
    for (id, variable) in module.variables.entries() {
        require!(
            matches!(variable.space, Space::Private | Space::Local)
                && variable.align.is_power_of_two(),
            "variable {id} must be private or local, and aligned to a power of two"
        );
    }
    for (id, array) in module.arrays.entries() {
        let has_owner = match array.home {
            Home::Function(owner) => module.functions.get(owner).is_some(),
            _ => true,
        };
        require!(
            has_owner && module.layouts.get(array.layout).is_some(),
            "array {id} names a function or a layout that does not exist"
        );
    }
    Ok(())
}

/// Checks all that [`Cfg::new`] relies on, in unreachable blocks too.
fn jumps(function: &Function) -> Result {
    for (id, block) in function.blocks.entries() {
        let jumps = &block.terminator.jumps;
        let mut targets: Vec<BlockId> = jumps.iter().map(|jump| jump.target).collect();
        for &target in &targets {
            let exists = function.blocks.get(target).is_some();
            require!(exists, "b{id}: there is no b{target}");
            require!(target != BlockId::ENTRY, "b{id}: it jumps to the entry");
        }
        targets.sort_unstable();
        targets.dedup();
        require!(
            targets.len() == jumps.len(),
            "b{id}: it names a block twice"
        );
    }
    Ok(())
}

fn calls_end(module: &Module) -> Result {
    let mut ends = Table::filled(false, module.functions.len());
    for id in module.callers_first() {
        ends[id] = true;
    }
    match ends.ids().find(|&id| !ends[id]) {
        Some(id) => Err(format!("recursion reaches {}", module.functions[id].name)),
        None => Ok(()),
    }
}

struct Verifier<'a> {
    module: &'a Module,
    id: FunctionId,
    function: &'a Function,
    cfg: Cfg,
    defined: Table<TempId, Option<(BlockId, Type)>>,
}

fn matches(args: &[Value], params: &[Temp]) -> bool {
    let types = args.iter().map(|arg| arg.ty());
    types.eq(params.iter().map(|param| param.ty))
}

impl Verifier<'_> {
    fn block(&mut self, id: BlockId) -> Result {
        let block = &self.function.blocks[id];
        self.define(id, &block.params)?;
        for instruction in &block.instructions {
            self.instruction(id, instruction).map_err(|fault| {
                let position = instruction.position;
                let known = position.filter(|at| self.module.files.get(at.file).is_some());
                let from = (self.module.locate(known)).map(|at| format!(", from {at}"));
                format!("{fault}, in `{instruction}`{}", from.unwrap_or_default())
            })?;
        }
        self.terminator(id, block)
    }

    fn instruction(&mut self, block: BlockId, instruction: &Instruction) -> Result {
        require!(
            (instruction.position).is_none_or(|at| self.module.files.get(at.file).is_some()),
            "the source file does not exist"
        );
        self.uses(block, &instruction.args)?;
        self.define(block, &instruction.results)?;
        self.operation(instruction)
    }

    fn terminator(&self, id: BlockId, block: &Block) -> Result {
        let end = &block.terminator;
        self.uses(id, &end.args)?;
        let (operands, jumps): (Vec<Type>, usize) = match &end.choice {
            Choice::Jump => (Vec::new(), 1),
            Choice::Branch => (vec![Scalar::Bool.into()], 2),
            Choice::Switch(cases) => {
                let mut values = cases.concat();
                values.sort_unstable();
                require!(
                    values.windows(2).all(|pair| pair[0] != pair[1])
                        && cases.iter().all(|case| !case.is_empty()),
                    "a case of the switch has no value, or another's"
                );
                (vec![Scalar::I32.into()], cases.len() + 1)
            }
            Choice::Return => (self.function.results.clone(), 0),
        };
        require!(
            end.args.iter().map(|arg| arg.ty()).eq(operands) && end.jumps.len() == jumps,
            "`{end}` has the wrong operands or number of jumps"
        );
        for jump in &end.jumps {
            self.uses(id, &jump.args)?;
            let params = &self.function.blocks[jump.target].params;
            require!(matches(&jump.args, params), "`{jump}` has the wrong types");
        }
        Ok(())
    }

    fn check_type(&self, value: Value) -> Result {
        let ty = value.ty();
        require!(
            !self.module.is_lowered || ty.scalar != Scalar::Pointer,
            "{value} is still a pointer"
        );
        require!(
            ty.lanes == 1 || (2..=4).contains(&ty.lanes) && ty.scalar != Scalar::Pointer,
            "{ty} is no type"
        );
        Ok(())
    }

    fn define(&mut self, block: BlockId, temps: &[Temp]) -> Result {
        for &temp in temps {
            self.check_type(temp.into())?;
            let is_counted = temp.id.index() < self.defined.len();
            require!(is_counted, "{temp} is beyond the function's count");
            let earlier = self.defined[temp.id].replace((block, temp.ty));
            require!(earlier.is_none(), "%{} is defined twice", temp.id);
        }
        Ok(())
    }

    fn uses(&self, block: BlockId, values: &[Value]) -> Result {
        for &value in values {
            self.check_type(value)?;
            match value {
                Value::Const(Scalar::Pointer, bits) => require!(bits == 0, "{value} is not null"),
                Value::Const(scalar, bits) => {
                    require!(bits <= mask(scalar.bits()), "{value} is too large")
                }
                Value::Temp(temp) => require!(
                    matches!(self.defined.get(temp.id), Some(&Some((home, ty)))
                        if ty == temp.ty && self.cfg.dominates(home, block)),
                    "{value} is used where it is not defined"
                ),
            }
        }
        Ok(())
    }
}
