//! Answers the primitives that ask about the device, the options or the kernel, so that the
//! built-ins' untaken paths are gone before anything is inlined.

use clast_binary::signature::KernelSignature;
use clast_binary::target::Target;

use crate::frontend::semantics::Semantics;
use crate::frontend::{Error, Result};
use crate::llvm::{Builder, Module, Value};
use crate::symbols::{SAMPLER_LITERAL, plain_name};

enum Answer {
    Always(u64),
    /// For each value of the argument.
    Cases([(u64, u64); 3]),
}

pub fn answer(
    module: &Module<'_>,
    target: &Target,
    semantics: &Semantics,
    signature: &KernelSignature,
    sub_group_parts: u32,
) -> Result<()> {
    let mut changed = false;
    for function in module.declarations() {
        let name = function.name();
        let answer = match plain_name(&name) {
            "__clast_sub_group_parts" => Some(Answer::Always(sub_group_parts.into())),
            name => answer_to(name, target, semantics, signature),
        };
        let Some(answer) = answer else {
            continue;
        };
        for call in function.calls() {
            changed = true;
            call.replace(match answer {
                Answer::Always(number) => call.ty().constant(number),
                Answer::Cases(cases) => {
                    let key = call.operand(0);
                    let cases = cases.map(|(case, result)| {
                        (key.ty().constant(case), call.ty().constant(result))
                    });
                    Builder::before(call).choose(key, cases, call.ty().zero())
                }
            });
        }
    }
    if !changed {
        return Ok(());
    }
    Ok(module.run("function(instsimplify,simplify-flow),globaldce")?)
}

/// Tells LLVM that places in a work-group are small, so that signed arithmetic on them is cheap.
pub fn bound_local_ids(module: &Module<'_>) {
    const BEYOND_ANY_GROUP: u64 = 1 << 16;
    for function in module.declarations() {
        if let Some(
            "local_id"
            | "local_index"
            | "local_size"
            | "enqueued_local_size"
            | "sub_group_id"
            | "sub_group_local_id"
            | "sub_group_count",
        ) = plain_name(&function.name()).strip_prefix("__clast_")
        {
            function.bound_word_result(BEYOND_ANY_GROUP);
        }
    }
}

/// Gives a sampler that is written in the source its constant bits, so that only one of the
/// built-ins' ways to sample remains.
pub fn answer_sampler_bits(module: &Module<'_>) {
    let literals = module.function(SAMPLER_LITERAL).map(Value::calls);
    for literal in literals.unwrap_or_default() {
        for user in literal.users() {
            if user
                .callee()
                .is_some_and(|each| plain_name(&each.name()) == "__clast_sampler_bits")
            {
                user.replace(literal.operand(0));
            }
        }
    }
}

/// Refuses what the device lacks. A program binary may come from a device that had more.
pub fn check_features(module: &Module<'_>, target: &Target) -> Result<()> {
    let has_sub_groups = target.sub_group_size.is_some();
    let features = [
        ("__clast_image_", "images", target.images),
        ("__clast_sub_group_", "sub-groups", has_sub_groups),
        ("__spirv_GroupNonUniform", "sub-groups", has_sub_groups),
        (
            "__spirv_ReadClock",
            "clock",
            target.sub_group_clock || target.device_clock,
        ),
    ];
    for function in module.declarations() {
        let name = function.name();
        for (prefix, feature, is_present) in features {
            if !is_present
                && plain_name(&name).starts_with(prefix)
                && let Some(call) = function.calls().pop()
            {
                return Err(Error::fault(
                    call.location(),
                    format!("the device has no {feature}"),
                ));
            }
        }
    }
    Ok(())
}

fn answer_to(
    name: &str,
    target: &Target,
    semantics: &Semantics,
    signature: &KernelSignature,
) -> Option<Answer> {
    let flag = |flag: bool| Answer::Always(flag.into());
    let by_width = |has: &dyn Fn(u32) -> bool| {
        Answer::Cases([16, 32, 64].map(|bits| (bits.into(), has(bits).into())))
    };
    let quirks = target.quirks;
    let required_size = || {
        let sizes = signature.required_work_group_size?;
        Some(Answer::Cases(
            [0, 1, 2].map(|index| (index as u64, sizes[index].into())),
        ))
    };
    Some(match name.strip_prefix("__clast_")? {
        "has_fused_fma" => by_width(&|bits| target.fuses(bits)),
        "has_exact_divide_sqrt" => by_width(&|bits| quirks.divides_exactly && bits >= 32),
        "has_fine_approximations" => by_width(&|bits| quirks.approximates_finely && bits == 32),
        "has_denormals" => by_width(&|bits| target.keeps_denormals(bits)),
        "has_halves" => flag(target.half.is_some()),
        "has_float_atomic_add" => flag(target.float_atomic_add),
        "has_integer_dot_product" => flag(target.integer_dot_product),
        "has_storage_images" => flag(target.storage_images),
        "has_filtering" => flag(target.filtering),
        "filters_bytes_coarsely" => flag(quirks.filters_bytes_coarsely),
        "filters_rare_formats_coarsely" => flag(quirks.filters_rare_formats_coarsely),
        "filters_with_unrounded_weights" => flag(quirks.filters_with_unrounded_weights),
        "widens_narrow_channels" => flag(quirks.widens_narrow_channels),
        "relaxed_math" => flag(semantics.relaxed),
        "correctly_rounded_divide_sqrt" => flag(semantics.correctly_rounded_divide_sqrt),
        "sub_group_size" => Answer::Always(target.sub_group_size.unwrap_or(0).into()),
        "enqueued_local_size" => required_size()?,
        "local_size" if signature.uniform_work_groups => required_size()?,
        _ => return None,
    })
}
