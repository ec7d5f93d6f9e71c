//! Removes each parameter that is always the same constant or the same argument of the kernel.
//!
//! Programs hand their buffers down through many calls, by the dozen. Where calls stay calls, each
//! would copy them all. The callee reads them from the argument block instead.

use rustc_hash::FxHashMap;

use super::edit::Editor;
use crate::id::Table;
use crate::ir::{BlockId, Function, FunctionId, Module, Op, Spv, Type, Value};

/// How a value comes from constants and the argument block alone.
#[derive(Clone, PartialEq)]
enum Recipe {
    Constant(Value),
    Step(Op, Vec<Recipe>, Type),
}

impl Recipe {
    fn follow(&self, editor: &mut Editor<'_>) -> Value {
        match self {
            &Self::Constant(value) => value,
            Self::Step(op, parts, ty) => {
                let args: Vec<Value> = parts.iter().map(|part| part.follow(editor)).collect();
                editor.compute(*op, &args, *ty)
            }
        }
    }
}

pub fn drop_fixed_parameters(module: &mut Module) {
    // For each parameter, the recipe that all calls so far agree on.
    let mut fixed: Table<FunctionId, Option<Vec<Option<Recipe>>>> =
        Table::filled(None, module.functions.len());
    for id in module.callers_first() {
        let function = &mut module.functions[id];
        replace_parameters(function, fixed[id].as_deref().unwrap_or_default());
        let recipes = recipes(function);
        for call in function.instructions() {
            let Op::Call(callee) = call.op else { continue };
            let own = || call.args.iter().map(|&arg| recipe(&recipes, arg));
            let common = fixed[callee].get_or_insert_with(|| own().collect());
            for (common, own) in common.iter_mut().zip(own()) {
                common.take_if(|common| Some(&*common) != own.as_ref());
            }
        }
    }
    let blocks = module
        .functions
        .iter_mut()
        .flat_map(|each| &mut each.blocks);
    for call in blocks.flat_map(|block| &mut block.instructions) {
        if let Op::Call(callee) = call.op {
            let mut recipes = fixed[callee].iter().flatten();
            call.args.retain(|_| recipes.next() == Some(&None));
        }
    }
}

fn recipe(recipes: &FxHashMap<Value, Recipe>, value: Value) -> Option<Recipe> {
    match value {
        Value::Const(..) => Some(Recipe::Constant(value)),
        Value::Temp(_) => recipes.get(&value).cloned(),
    }
}

/// Those of the function's first block: words of the argument block, and pairs of them.
fn recipes(function: &Function) -> FxHashMap<Value, Recipe> {
    let mut recipes = FxHashMap::default();
    for each in &function.blocks[BlockId::ENTRY].instructions {
        let parts = each.args.iter().map(|&arg| recipe(&recipes, arg));
        if matches!(
            each.op,
            Op::Input(..) | Op::Construct | Op::Core(Spv::Bitcast)
        ) && let Some(parts) = parts.collect()
        {
            let result = each.results[0];
            recipes.insert(result.into(), Recipe::Step(each.op, parts, result.ty));
        }
    }
    recipes
}

fn replace_parameters(function: &mut Function, recipes: &[Option<Recipe>]) {
    let entry = &mut function.blocks[BlockId::ENTRY];
    let (params, rest) = (
        entry.params.clone(),
        std::mem::take(&mut entry.instructions),
    );
    let mut editor = Editor::new(function, BlockId::ENTRY);
    let values: FxHashMap<Value, Value> = (params.iter().zip(recipes))
        .filter_map(|(&param, recipe)| Some((param.into(), recipe.as_ref()?.follow(&mut editor))))
        .collect();
    let entry = &mut function.blocks[BlockId::ENTRY];
    entry.instructions.extend(rest);
    (entry.params).retain(|&param| !values.contains_key(&param.into()));
    for operand in function
        .blocks
        .iter_mut()
        .flat_map(|block| block.operands_mut())
    {
        *operand = *values.get(operand).unwrap_or(operand);
    }
}
