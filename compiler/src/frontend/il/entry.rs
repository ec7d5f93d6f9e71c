//! Entry points. Each becomes a kernel that calls its function, with the metadata that Clang gives.

use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute, Op};

use super::types::{INT, Type, Value};
use super::words::Instruction;
use super::{Id, Problem, Reader, Result, list, quoted};
use crate::llvm::Space;

impl Reader<'_> {
    pub fn define_kernels(
        &mut self,
        function: Id,
        symbol: &str,
        parameters: &[(Id, Value)],
    ) -> Result<()> {
        let mut kernels = Vec::new();
        for name in self.entry_points.get(&function).into_iter().flatten() {
            if name.is_empty() {
                return Err(Problem::invalid("an entry point has no name"));
            }
            let mut metadata = self.argument_metadata(parameters);
            let mut attributes = self.contraction_mark();
            for mode in self.modes.get(&function).into_iter().flatten() {
                match self.mode_metadata(mode) {
                    Err(problem) if problem.is_a_lack() => attributes = self.refusal(problem),
                    text => metadata += &text?,
                }
            }
            kernels.push(format!(
                "define spir_kernel void @{}({}) convergent nounwind {attributes} \
                 \"uniform-work-group-size\"=\"{}\" {metadata} {{\n\
                 call spir_func void {symbol}({})\nret void\n}}",
                quoted(name),
                self.parameter_list(parameters)?,
                self.options.uniform_work_groups,
                list(parameters.iter().map(|(_, parameter)| parameter)),
            ));
        }
        kernels.into_iter().for_each(|kernel| self.define(kernel));
        Ok(())
    }

    fn argument_metadata(&self, parameters: &[(Id, Value)]) -> String {
        let (mut names, mut types, mut qualifiers) = (Vec::new(), Vec::new(), Vec::new());
        for (id, Value { ty, .. }) in parameters {
            let is_copied = self.has_attribute(*id, FunctionParameterAttribute::ByVal);
            let name = self.names.get(id).map(String::as_str);
            names.push(name.or(self.debug.name(*id)).unwrap_or("").to_owned());
            let pointee = || self.type_name(&self.pointee(ty).unwrap_or(Type::Void));
            types.push(match ty {
                Type::Pointer(..) if is_copied => pointee(),
                Type::Pointer(..) => pointee() + "*",
                _ => self.type_name(ty),
            });
            let is_const = self.has_attribute(*id, FunctionParameterAttribute::NoWrite)
                || matches!(ty, Type::Pointer(Space::Constant, _));
            let words = [
                ("const", is_const && !is_copied),
                ("restrict", self.is_restrict(*id)),
                ("volatile", self.has(*id, Decoration::Volatile)),
            ];
            let words = words
                .iter()
                .filter(|(_, applies)| *applies)
                .map(|(word, _)| *word);
            qualifiers.push(words.collect::<Vec<_>>().join(" "));
        }
        let [names, types, qualifiers] = [names, types, qualifiers]
            .map(|texts| list(texts.iter().map(|text| format!("!{}", quoted(text)))));
        format!(
            "!kernel_arg_name !{{{names}}} !kernel_arg_type !{{{types}}} \
             !kernel_arg_type_qual !{{{qualifiers}}}"
        )
    }

    fn type_name(&self, ty: &Type) -> String {
        let name = match ty {
            Type::Struct(id, _) => self.names.get(id).map(|name| name.replacen('.', " ", 1)),
            _ => ty.name(true),
        };
        name.unwrap_or_else(|| "void".into())
    }

    fn mode_metadata(&self, instruction: &Instruction<'_>) -> Result<String> {
        let numbers = || -> Result<String> {
            let numbers = instruction.from(2).iter().map(|word| match instruction.op {
                Op::ExecutionModeId => Ok(INT.value(self.constant(*word)?)),
                _ => Ok(INT.value(word)),
            });
            Ok(list(numbers.collect::<Result<Vec<_>>>()?))
        };
        let (name, items) = match instruction.enumerant(1, ExecutionMode::from_u32)? {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                ("reqd_work_group_size", numbers()?)
            }
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {
                ("work_group_size_hint", numbers()?)
            }
            ExecutionMode::SubgroupSize => ("intel_reqd_sub_group_size", numbers()?),
            ExecutionMode::VecTypeHint => {
                let hint = instruction.word(2)?;
                let scalar = match hint & 0xffff {
                    kind @ 0..=3 => Type::Integer(8 << kind),
                    kind @ 4..=6 => Type::Float(1 << kind),
                    _ => return Err(Problem::invalid("a vector type hint names no type")),
                };
                (
                    "vec_type_hint",
                    format!("{}, i32 1", scalar.times((hint >> 16).max(1)).zero()),
                )
            }
            // The number of sub-groups follows from the work-group's size.
            ExecutionMode::ContractionOff
            | ExecutionMode::SubgroupsPerWorkgroup
            | ExecutionMode::SubgroupsPerWorkgroupId => return Ok(String::new()),
            // These promise something about the launch, or tune for Intel's hardware.
            ExecutionMode::MaxWorkgroupSizeINTEL
            | ExecutionMode::MaxWorkDimINTEL
            | ExecutionMode::NoGlobalOffsetINTEL
            | ExecutionMode::NumSIMDWorkitemsINTEL
            | ExecutionMode::MaximumRegistersINTEL
            | ExecutionMode::MaximumRegistersIdINTEL
            | ExecutionMode::NamedMaximumRegistersINTEL => return Ok(String::new()),
            mode => return Err(Problem::unsupported(format!("the execution mode {mode:?}"))),
        };
        Ok(format!(" !{name} !{{{items}}}"))
    }
}
