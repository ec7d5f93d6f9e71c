//! Imports the primitives for images and samplers.
//!
//! Vulkan binds each image and sampler to a descriptor of its own, so they cannot be passed as
//! values. What is passed instead is an *identity*: a number that says which argument or literal is
//! meant. Where that is not a constant, each use branches on it.

use clast_backend::Error;
use clast_backend::ir::{FunctionId, ImageOp, Op, Scalar, Spv, Type, Value, Values};
use clast_binary::shader::{Derived, ImageProperty, Input, SamplerSource, Specialization};
use llvm_sys::LLVMOpcode::LLVMPHI;
use smallvec::smallvec;

use super::{Importer, Node, types};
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

    pub(super) fn image_property(&mut self, image: Node, property: Node) -> Result<Values, Error> {
        let property = (property.as_integer())
            .and_then(|index| IMAGE_PROPERTIES.get(index as usize))
            .ok_or_else(|| Error::Internal("an image's property must be a constant".into()))?;
        self.for_each_image(image, &[Scalar::I32], |this, argument| {
            let input = Input::Image(argument, *property);
            Ok(smallvec![this.b.input(input, Scalar::I32)])
        })
    }

    pub(super) fn image_texels(&mut self, image: Node) -> Result<Values, Error> {
        self.for_each_image(image, &[Scalar::Pointer], |this, argument| {
            Ok(smallvec![this.derived(Derived::Texels { argument })])
        })
    }

    /// A read or a write.
    pub(super) fn image_access(
        &mut self,
        call: Node,
        signed: bool,
        op: ImageOp,
    ) -> Result<Values, Error> {
        let (args, results) = (call.arguments(), types::scalars(call.ty())?);
        self.for_each_image(args[0], &results, |this, argument| {
            this.vector_op(
                Op::Image {
                    argument,
                    signed,
                    op,
                },
                &args[1..],
                call,
            )
        })
    }

    pub(super) fn image_sample(&mut self, call: Node, signed: bool) -> Result<Values, Error> {
        let (args, results) = (call.arguments(), types::scalars(call.ty())?);
        let force_normalized = args[3].as_integer() == Some(1);
        self.for_each_image(args[0], &results, |this, argument| {
            this.for_each_source(args[1], &results, |this, source| {
                let op = ImageOp::Sample {
                    source,
                    force_normalized,
                };
                this.vector_op(
                    Op::Image {
                        argument,
                        signed,
                        op,
                    },
                    &args[2..3],
                    call,
                )
            })
        })
    }

    /// Does `work` with whichever argument `image` is when the kernel runs.
    fn for_each_image(
        &mut self,
        image: Node,
        results: &[Scalar],
        mut work: impl FnMut(&mut Self, u32) -> Result<Values, Error>,
    ) -> Result<Values, Error> {
        self.for_each_source(image, results, |this, source| match source {
            SamplerSource::Argument(argument) => work(this, argument),
            SamplerSource::Literal(_) => Err(Error::unsupported("a sampler in place of an image")),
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
        let mut all: Vec<_> = (self.shared.functions[FunctionId::KERNEL]
            .parameters()
            .into_iter())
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
