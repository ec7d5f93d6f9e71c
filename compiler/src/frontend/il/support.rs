//! Handles what a module needs and clast or the device lacks. Only the functions that use such a
//! thing fail, and each of them becomes a stub that says why.

use clast_binary::language;
use clast_binary::target::Target;
use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Capability, Op};

use super::types::Type;
use super::words::{self, Instruction};
use super::{Id, Problem, Reader, Result, quoted};
use crate::frontend::check::REFUSAL;

/// Extensions that add only hints, debug information or names for the host, or that lift a rule.
const ADVISORY: &[&str] = &[
    "SPV_EXT_optnone",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_INTEL_cache_controls",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_fpga_loop_controls",
    "SPV_INTEL_global_variable_decorations",
    "SPV_INTEL_global_variable_host_access",
    "SPV_INTEL_kernel_attributes",
    "SPV_INTEL_maximum_registers",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_runtime_aligned",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_relaxed_extended_instruction",
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_user_type",
];

/// What a module declares and the device does not offer.
pub struct Lacking {
    /// Only those that clast offers on some device. Producers declare others that they never use.
    capabilities: Vec<Capability>,
    extensions: Vec<String>,
}

impl Lacking {
    /// Refuses an extension that SPIR-V's grammar does not know, as it may change what anything means.
    pub fn of(instructions: &[Instruction<'_>], target: &Target) -> Result<Self> {
        let all = |op| instructions.iter().filter(move |each| each.op == op);
        let declared: Vec<Capability> = all(Op::Capability)
            .filter_map(|each| Capability::from_u32(*each.operands.first()?))
            .collect();
        let [here, anywhere] = [target, &Target::full()].map(language::spirv_capabilities);
        let is_lacking = |each: &Capability| {
            !here.contains(&(*each as u32)) && anywhere.contains(&(*each as u32))
        };
        let offered = language::spirv_extensions(target);
        let mut extensions = Vec::new();
        for (name, _) in all(Op::Extension).map(|each| words::string(each.operands)) {
            let is_offered = (offered.iter()).any(|each| each.to_bytes() == name.as_bytes());
            if is_offered || ADVISORY.contains(&&*name) || extensions.contains(&name) {
                continue;
            }
            if !is_in_grammar(&name) {
                return Err(Problem::UnknownExtension(name));
            }
            extensions.push(name);
        }
        Ok(Self {
            capabilities: declared.into_iter().filter(is_lacking).collect(),
            extensions,
        })
    }

    /// Names the extensions that something unsupported may belong to.
    pub fn explain(&self, problem: Problem) -> Problem {
        problem.of_extensions(&self.extensions)
    }
}

fn is_in_grammar(extension: &str) -> bool {
    let mut capabilities = (0..=u32::from(u16::MAX)).filter_map(Capability::from_u32);
    capabilities.any(|each| {
        Operand::Capability(each)
            .required_extensions()
            .contains(&extension)
    }) || (INSTRUCTION_TABLE.iter()).any(|each| each.extensions.contains(&extension))
}

impl Reader<'_> {
    /// Refuses an instruction that needs a capability which the device lacks. What this misses is
    /// refused when the kernel is lowered.
    pub fn check_capabilities(&self, instruction: &Instruction<'_>) -> Result<()> {
        let lacking = &self.lacking.capabilities;
        if lacking.is_empty() {
            return Ok(());
        }
        let result = self.types.get(&instruction.type_id).map(Type::scalar);
        let any_of: &[Capability] = match (instruction.op, instruction.operands, result) {
            (Op::TypeFloat, [64], _) => &[Capability::Float64],
            (Op::TypeImage | Op::TypeSampler, ..) => &[Capability::ImageBasic],
            (.., Some(Type::Float(16))) => &[Capability::Float16],
            (.., Some(Type::Integer(64))) if instruction.grammar.opname.starts_with("Atomic") => {
                &[Capability::Int64Atomics]
            }
            _ => instruction.grammar.capabilities,
        };
        match any_of {
            [first, ..] if any_of.iter().all(|each| lacking.contains(each)) => {
                Err(Problem::Capability(*first))
            }
            _ => Ok(()),
        }
    }

    /// If the declaration of `id` failed for something that is lacking, notes that and goes on.
    /// Only what uses `id` then fails.
    pub fn put_off(&mut self, id: Id, result: Result<()>) -> Result<()> {
        match result {
            Err(problem) if problem.is_a_lack() && id != 0 => {
                self.types.remove(&id);
                self.refused.insert(id, problem);
                Ok(())
            }
            _ => result,
        }
    }

    /// Why `id` has no type or value, or else `otherwise`.
    pub fn refusal_of(&self, id: Id, otherwise: String) -> Problem {
        (self.refused.get(&id).cloned()).unwrap_or(Problem::Invalid(otherwise))
    }

    /// The attribute that makes a stub of a function.
    pub fn refusal(&self, problem: Problem) -> String {
        let message = self.lacking.explain(problem).to_string();
        format!("{REFUSAL:?}={}", quoted(&message))
    }
}
