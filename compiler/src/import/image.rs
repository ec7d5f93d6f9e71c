//! Imports the primitives for images and samplers.
//!
//! Vulkan binds each of these by itself. As a value, one is only its *identity*: a number that says
//! which argument or literal it is. Where that is not a constant, each use branches on it.

use clast_backend::Error;
use clast_backend::ir::{ImageOp, Op, Scalar, Spv, Type, Value, Values};
use clast_binary::shader::{ImageProperty, Input, SamplerSource, Specialization};
use llvm_sys::LLVMOpcode::LLVMPHI;
use smallvec::smallvec;

use super::{Importer, Node, types, unknown};
use crate::symbols::SAMPLER_LITERAL;

/// In the order of `CLAST_IMAGE_*` in `primitives.h`.
const IMAGE_PROPERTIES: [ImageProperty; 6] = [
    ImageProperty::Width,
    ImageProperty::Height,
    ImageProperty::Depth,
    ImageProperty::ArraySize,
    ImageProperty::ChannelOrder,
    ImageProperty::ChannelType,
];

pub fn identity(source: SamplerSource) -> Value {
    match source {
        SamplerSource::Argument(index) => Value::u32(index),
        SamplerSource::Literal(bits) => Value::u32(!bits),
    }
}

/// The sampler that `node` is, if it is one that is written in the source.
pub fn literal(node: Node) -> Option<SamplerSource> {
    node.callee()
        .filter(|callee| callee.name() == SAMPLER_LITERAL)?;
    Some(SamplerSource::Literal(node.operand(0).as_integer()? as u32))
}

impl Importer<'_, '_> {
    pub(super) fn sampler_bits(&mut self, sampler: Node) -> Result<Values, Error> {
        self.for_each_source(sampler, &[Scalar::I32], |this, source| {
            Ok(smallvec![match source {
                SamplerSource::Literal(bits) => Value::u32(bits),
                SamplerSource::Argument(index) => {
                    let bits = Op::Specialization(Specialization::SamplerBits(index));
                    this.b.op(bits, &[], Scalar::I32)
                }
            }])
        })
    }

    pub(super) fn image_primitive(
        &mut self,
        call: Node,
        name: &str,
        args: &[Node],
    ) -> Result<Values, Error> {
        let results = types::scalars(call.ty())?;
        self.for_each_source(args[0], &results, |this, image| {
            let SamplerSource::Argument(argument) = image else {
                return Err(unknown(name));
            };
            let signed = name.ends_with("_i");
            let op = |op| Op::Image {
                argument,
                signed,
                op,
            };
            match name.split('_').nth(1) {
                Some("read") => this.vector_op(op(ImageOp::Read), &args[1..], call),
                Some("write") => this.vector_op(op(ImageOp::Write), &args[1..], call),
                Some("sample") => this.for_each_source(args[1], &results, |this, source| {
                    let force_normalized = args[3].as_integer() == Some(1);
                    let sample = ImageOp::Sample {
                        source,
                        force_normalized,
                    };
                    this.vector_op(op(sample), &args[2..3], call)
                }),
                _ => {
                    let index = args.get(1).and_then(|index| index.as_integer());
                    let property = index.and_then(|index| IMAGE_PROPERTIES.get(index as usize));
                    let input = Input::Image(argument, *property.ok_or_else(|| unknown(name))?);
                    Ok(smallvec![this.input(input, Scalar::I32)])
                }
            }
        })
    }

    /// The arguments and literals that an image or a sampler may be.
    fn sources(&self, mut handle: Node) -> Vec<SamplerSource> {
        while handle.is(LLVMPHI)
            && let [only] = handle.operands()[..]
        {
            handle = only;
        }
        let arguments = (0..).map(SamplerSource::Argument);
        let mut all: Vec<_> = (self.shared.functions[0].parameters().into_iter())
            .zip(arguments)
            .collect();
        let argument = all.iter().find(|(node, _)| *node == handle);
        if let Some(source) = argument.map(|(_, source)| *source).or(literal(handle)) {
            return vec![source];
        }
        let literals = self.shared.source.function(SAMPLER_LITERAL);
        for call in literals.map(Node::calls).unwrap_or_default() {
            all.extend(literal(call).map(|source| (call, source)));
        }
        let mut sources = Vec::new();
        for (node, source) in all {
            if node.ty() == handle.ty() && !sources.contains(&source) {
                sources.push(source);
            }
        }
        sources
    }

    /// Does `work`, which gives `results`, with whichever source `handle` has when the kernel runs.
    fn for_each_source(
        &mut self,
        handle: Node,
        results: &[Scalar],
        mut work: impl FnMut(&mut Self, SamplerSource) -> Result<Values, Error>,
    ) -> Result<Values, Error> {
        let mut others = self.sources(handle);
        let last = (others.pop())
            .ok_or_else(|| Error::unsupported("an image or sampler that is not an argument"))?;
        if others.is_empty() {
            return work(self, last);
        }
        let chosen = self.scalar(handle)?;
        let done = self.b.block(results.iter().copied().map(Type::from));
        for source in others {
            let is_chosen = self.b.compare(Spv::IEqual, chosen, identity(source));
            let rest = self.b.enter_if(is_chosen);
            let values = work(self, source)?;
            self.b.jump(done, &values);
            self.b.enter(rest);
        }
        let values = work(self, last)?;
        self.b.jump(done, &values);
        Ok(self.b.enter(done))
    }
}
