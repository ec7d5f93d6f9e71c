//! Reads a kernel's arguments from the argument block.

use clast_backend::Error;
use clast_backend::ir::{Access, Field, Flexible, Op, Place, Scalar, Size, Space, Value};
use clast_binary::shader::{Input, LOCAL_ARGUMENT_GRANULE, SamplerSource};
use clast_binary::signature::ArgumentKind;
use smallvec::smallvec;

use super::{Importer, Node, derived, image, types};

impl Importer<'_, '_> {
    pub(super) fn kernel_arguments(&mut self, kernel: Node) -> Result<(), Error> {
        for (index, param) in (0..).zip(kernel.parameters()) {
            let kind = self.shared.module.arguments[index as usize].kind;
            let align = kernel.parameter_alignment(index as usize).unwrap_or(1);
            let values = match kind {
                ArgumentKind::Global | ArgumentKind::Constant => {
                    smallvec![self.buffer(Input::Argument(index))]
                }
                ArgumentKind::Local => {
                    let size = Size::Flexible(Flexible::Argument(index));
                    smallvec![self.variable(Space::Local, size, align.max(LOCAL_ARGUMENT_GRANULE))]
                }
                ArgumentKind::Image { .. } | ArgumentKind::Sampler => {
                    smallvec![image::identity(SamplerSource::Argument(index))]
                }
                ArgumentKind::Value { size } => {
                    let words = self.b.input_words(Input::Argument(index), size.div_ceil(4));
                    match kernel.copied_type(index as usize) {
                        Some(_) => {
                            if derived::is_only_read(param) {
                                self.shared.unchanged_structs.insert(param, (index, size));
                            }
                            smallvec![self.copy_to_variable(&words, align)]
                        }
                        None => {
                            let fields: Vec<Field> = words.into_iter().map(Field::whole).collect();
                            self.unpack(&fields, param.ty())?
                        }
                    }
                }
            };
            debug_assert_eq!(values.len(), types::scalars(param.ty())?.len());
            self.values.insert(param, values);
        }
        Ok(())
    }

    /// A pointer to the buffer whose address is this input.
    pub(super) fn buffer(&mut self, input: Input) -> Value {
        let address = self.b.input(input, Scalar::I64);
        self.b.op(Op::Buffer(input), &[address], Scalar::Pointer)
    }

    fn copy_to_variable(&mut self, words: &[Value], align: u32) -> Value {
        let size = Size::Fixed(4 * words.len() as u64);
        let variable = self.variable(Space::Private, size, align.max(4));
        let access = Access {
            place: Place::Pointer(Space::Private),
            align: 4,
            volatile: false,
            untyped: true,
        };
        for (offset, &word) in (0..).step_by(4).zip(words) {
            let pointer = self.b.offset(variable, offset);
            self.b.push(Op::Store(access), &[pointer, word], &[]);
        }
        variable
    }
}
