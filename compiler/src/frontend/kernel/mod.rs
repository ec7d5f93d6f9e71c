//! From an executable to the optimized module of one kernel, as the back end takes it.
//!
//! The module holds only the kernel and what it reaches. Its only variables are `local`, and its only
//! declarations are LLVM's intrinsics and the primitives.
//!
//! The passes are chosen one by one. LLVM's own pipelines merge loops and thread jumps, after which
//! work-items no longer reconverge where the source has them. `sprawl.cpp`, `streaming.cpp`
//! and `checked.cpp` in `llvm/` define those that are not LLVM's own.

mod arrays;
mod checking;
mod inline;
mod lanes;
mod operators;
mod printf;
mod queries;

use std::slice;

use clast_backend::ir::Effect;
use clast_binary::check::{Checks, Level};
use clast_binary::program::Program;
use clast_binary::shader::{DataImage, PrintfCall};
use clast_binary::signature::KernelSignature;
use clast_binary::target::Target;

use super::{Error, Result, check, contraction, convergence, data, library, link, semantics};
use crate::llvm::{Context, Module, Opcode, Place, SignedOverflow, Space, Value};
use crate::symbols::{BODY_PREFIX, primitive_effect};

/// Hoists what does not change, then unrolls short loops of known length and those that a pragma
/// asks for. That leaves constant indices into private arrays, which so become registers.
const LOOP_PASSES: &str = "simplify-flow,loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),\
    simplify-flow,loop(loop-unroll-full),\
    loop-unroll<O2;no-partial;no-peeling;no-runtime;no-upperbound>,sroa";

/// Unrolls short loops over global or local memory, of any length.
const STREAMING_PASSES: &str = "combine,mark-streaming-loops,\
    loop-unroll<O2;no-partial;no-peeling;no-runtime;no-upperbound>";

const LAST_PASSES: &str =
    "function(simplify-flow,number-values,combine,simplify-flow,adce),globaldce";

/// The time that [`LOOP_PASSES`] take grows with at least the square of a function's loops. Beyond
/// this many, they are left to the Vulkan driver.
const MAX_OPTIMIZED_LOOPS: usize = 500;

/// A variable is short-lived if all its uses lie within so many instructions.
const SHORT_LIFE: usize = 1000;

pub struct Kernel<'a> {
    pub module: Module<'a>,
    pub function: Value,
    pub signature: &'a KernelSignature,
    /// The device, less what the program's options waive, and with the kernel's sub-group size.
    pub target: Target,
    pub required_sub_group_size: Option<u32>,
    pub constants: DataImage,
    pub printf_calls: Vec<PrintfCall>,
    pub checks: Option<Checks>,
}

pub fn prepare<'a>(
    context: &'a Context,
    program: &'a Program,
    name: &str,
    target: &Target,
    level: Option<Level>,
) -> Result<Kernel<'a>> {
    let missing = || Error::NoSuchKernel(name.to_owned());
    let signature = program.kernel(name).ok_or_else(missing)?;
    let module = link::reached_from(context, program, slice::from_ref(signature))?;
    let function = module.function(name).ok_or_else(missing)?;
    link::internalize(&module, |each| each == function);
    check::kernel(&module, target)?;

    let semantics = semantics::of(&module);
    let mut target = target.clone();
    target.single.denorm_preserve &= !semantics.denormals_are_zero;
    let required_sub_group_size = super::signature::required_sub_group_size(function);
    target.sub_group_size = target.vulkan_sub_group_size(required_sub_group_size);
    let sizes = target.sub_group_size.zip(required_sub_group_size);
    let sub_group_parts = sizes.map_or(1, |(whole, part)| whole / part);

    lanes::narrow_accesses(&module, level.is_some());
    // A check and its access must agree on an index that overflows.
    module.define_behaviour(level.map_or(SignedOverflow::Undefined, |_| SignedOverflow::Wraps));
    contraction::limit(&module, function);
    share_copied_arguments(&module, name);
    arrays::keep_whole(&module)?;
    promote_variables(&module)?;
    convergence::end_rounds(&module);
    // These passes would drop a bad access, or merge it with another line's.
    if level.is_none() {
        module.run("function(sroa,early-cse,simplify-flow)")?;
    }
    let own = module.definitions();
    let printf_calls = printf::lower(&module)?;
    arrays::funnel_uses(&module);
    operators::replace(&module, level.is_none())?;

    inline::note_wishes(&module);
    library::link(&module)?;
    let add_checks = |level| checking::add(&module, function, &own, signature, &target, level);
    let checks = level.map(add_checks).transpose()?;
    module.define_behaviour(SignedOverflow::Wraps);
    link::internalize(&module, |each| each == function);
    queries::answer(&module, &target, &semantics, signature, sub_group_parts)?;
    queries::bound_local_ids(&module);
    correct_attributes(&module);
    let is_large = inline::run(&module, function, &target)?;
    queries::answer_sampler_bits(&module);
    arrays::funnel_uses(&module);
    optimize(&module, &target, level.is_some())?;
    if is_large && module.definitions().len() > 1 {
        function.pass_loans_by_value();
        infer_address_spaces(&module)?;
        module.run(&format!("function(sroa,combine),{LAST_PASSES}"))?;
    }
    convergence::hide_ends_from_driver(&module, &target);

    queries::check_features(&module, &target)?;

    let constants = data::replace_variables(&module)?;
    if cfg!(debug_assertions) {
        module.verify()?;
    }
    Ok(Kernel {
        module,
        function,
        signature,
        target,
        required_sub_group_size,
        constants,
        printf_calls,
        checks,
    })
}

/// Lets a kernel's body use the kernel's own copy of each struct argument.
fn share_copied_arguments(module: &Module<'_>, kernel: &str) {
    if let Some(body) = module.function(&format!("{BODY_PREFIX}{kernel}"))
        && let [call] = body.calls()[..]
    {
        for place in (0..body.parameters().len()).map(Place::Parameter) {
            body.remove_attribute(place, "byval");
            call.remove_call_attribute(place, "byval");
        }
    }
}

fn promote_variables(module: &Module<'_>) -> Result<()> {
    for function in module.definitions() {
        // `mem2reg` would walk the rest of the function for each loop's counter.
        if function.loop_count() > MAX_OPTIMIZED_LOOPS {
            function.promote_short_lived(SHORT_LIFE);
        }
    }
    Ok(module.run("function(lower-expect,mem2reg)")?)
}

fn correct_attributes(module: &Module<'_>) {
    // The device may flush denormals, so a test of a float's bits must not become a comparison.
    for function in module.definitions() {
        function.set_text_attribute("denormal-fp-math", "dynamic,dynamic");
    }
    let mut synchronizes = false;
    for function in module.functions() {
        if !function.is_declaration() || function.is_intrinsic() {
            continue;
        }
        // Clang takes every function to be convergent, which would pin calls to their blocks.
        if function.is_pure() {
            // LLVM may then compute a work-item's ID, or the like, outside its branch. Otherwise
            // the call would keep a short branch from becoming a selection.
            if function.parameters().len() <= 1 {
                function.add_attribute(Place::Function, "speculatable");
            }
            function.remove_attribute(Place::Function, "convergent");
            for call in function.calls() {
                call.remove_call_attribute(Place::Function, "convergent");
            }
        }
        synchronizes |= primitive_effect(&function.name()).is_some_and(Effect::synchronizes);
    }
    // LLVM would carry what a `restrict` pointer holds across a barrier, though other work-items
    // write through the same pointer.
    if synchronizes {
        for function in module.definitions() {
            for index in 0..function.parameters().len() {
                function.remove_attribute(Place::Parameter(index), "noalias");
            }
        }
    }
}

/// Null is zero in every address space, which LLVM does not assume.
fn fold_null_casts(module: &Module<'_>) {
    let generic = module.context().pointer(Space::Generic);
    for space in [Space::Private, Space::Global, Space::Constant, Space::Local] {
        let named = module.context().pointer(space);
        for (from, to) in [(generic, named), (named, generic)] {
            from.zero().space_cast(to).replace_uses(to.zero());
        }
    }
}

fn optimize(module: &Module<'_>, target: &Target, has_checks: bool) -> Result<()> {
    infer_address_spaces(module)?;
    for function in module.definitions() {
        module.run_on(function, "lower-constant-intrinsics,sroa,combine")?;
        if has_checks && target.quirks.slow_on_unrolled_loops {
            module.run_on(function, "drop-unroll-pragmas")?;
        }
        if (1..=MAX_OPTIMIZED_LOOPS).contains(&function.loop_count()) && !function.sprawls() {
            if has_checks && !target.quirks.slow_on_unrolled_loops {
                module.run_on(function, "mark-indexing-loops")?;
            }
            module.run_on(function, LOOP_PASSES)?;
            if !target.quirks.slow_on_unrolled_loops {
                module.run_on(function, STREAMING_PASSES)?;
            }
        }
    }
    infer_address_spaces(module)?;
    Ok(module.run(LAST_PASSES)?)
}

fn infer_address_spaces(module: &Module<'_>) -> Result<()> {
    fold_null_casts(module);
    let is_generic = |value: Value| value.ty().space() == Some(Space::Generic);
    let has_work = (module.definitions().into_iter())
        .flat_map(Value::instructions)
        .any(|each| match each.opcode() {
            Some(Opcode::LLVMAddrSpaceCast) => true,
            _ => each.operands().into_iter().any(is_generic),
        });
    if has_work {
        module.infer_address_spaces()?;
        fold_null_casts(module);
    }
    Ok(())
}
