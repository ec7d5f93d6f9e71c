//! Gives each pointer its origin, as three integers that go wherever it goes.

use clast_binary::check::{Object, size};

use super::flow::{Source, is_pointer, pointer_parameters};
use super::{Checker, NULL, UNKNOWN};
use crate::frontend::origins;
use crate::llvm::{Builder, Context, Opcode, Space, Type, Value};

#[derive(Clone, Copy)]
pub struct Origin {
    /// The object's number.
    pub object: Value,
    /// The bytes from the object's start. If the object is unknown, they count from the pointer
    /// that was loaded or made from an integer.
    pub offset: Value,
    /// The object's, with its flags.
    pub size: Value,
}

impl Origin {
    pub fn parts(self) -> [Value; 3] {
        [self.object, self.offset, self.size]
    }

    fn new([object, offset, size]: [Value; 3]) -> Self {
        Self {
            object,
            offset,
            size,
        }
    }

    fn types(context: &Context) -> [Type; 3] {
        [32, 64, 64].map(|bits| context.integer(bits))
    }
}

/// Gives a function a parameter for each part of its pointers' origins, and one for the state.
pub fn with_origins(context: &Context, function: Value) -> Value {
    let mut types = Origin::types(context).repeat(pointer_parameters(function).len());
    types.push(context.pointer(Space::Private));
    function.with_parameters(&types)
}

/// Where the origin of each of a function's pointers starts among its parameters, by the pointer's index.
fn origin_parameters(function: Value) -> Vec<(usize, usize)> {
    let mut pointers = pointer_parameters(function);
    pointers.pop();
    let first = function.parameters().len() - 1 - 3 * pointers.len();
    pointers.into_iter().zip((first..).step_by(3)).collect()
}

impl Checker<'_> {
    /// A pointer's origin. The first call for a pointer adds the code that computes it.
    pub(super) fn origin(&mut self, pointer: Value) -> Origin {
        if let Some(&origin) = self.origins.get(&pointer) {
            return origin;
        }
        let origin = match self.flow.source(pointer) {
            Source::Null => self.fixed(NULL, 0),
            Source::Unknown => self.fixed(UNKNOWN, 0),
            Source::Object => self.variable(pointer),
            Source::Cast => self.origin(pointer.operand(0)),
            Source::Step => {
                let (from, bytes) = (self.origin(pointer.operand(0)), pointer.step_bytes());
                let offset = Builder::before(pointer).sum(from.offset, bytes);
                Origin { offset, ..from }
            }
            Source::Select => {
                let [then, otherwise] = [1, 2].map(|at| self.origin(pointer.operand(at)).parts());
                let (builder, condition) = (Builder::before(pointer), pointer.operand(0));
                Origin::new([0, 1, 2].map(|at| builder.select(condition, then[at], otherwise[at])))
            }
            Source::Phi => {
                self.open_phis.push(pointer);
                let types = Origin::types(self.module.context());
                Origin::new(types.map(|ty| Builder::before(pointer).phi(ty)))
            }
            Source::Parameter(index) => {
                let function = pointer.parameter_of();
                let places = origin_parameters(function);
                let (_, first) = places[places.partition_point(|place| place.0 < index)];
                let parameters = function.parameters();
                Origin::new([0, 1, 2].map(|at| parameters[first + at]))
            }
            Source::Result => {
                let (place, state) = (pointer.next(), self.state(pointer));
                self.origin_from(place, "take", &[state])
            }
        };
        self.origins.insert(pointer, origin);
        origin
    }

    /// Calls a function of `check.cl` that gives an origin.
    pub(super) fn origin_from(&self, place: Value, name: &str, arguments: &[Value]) -> Origin {
        let [word, long, _] = Origin::types(self.module.context());
        let parts = self.call(place, name, long.vector(3), arguments);
        let builder = Builder::before(place);
        let [object, offset, size] = [0, 1, 2].map(|lane| builder.lane(parts, lane));
        Origin::new([builder.resize(object, word, false), offset, size])
    }

    fn fixed(&self, object: u32, size: u64) -> Origin {
        Origin::new([self.word(object), self.long(0), self.long(size)])
    }

    fn add_object(&mut self, object: Object) -> u32 {
        self.objects.push(object);
        self.objects.len() as u32 - 1
    }

    /// Gives the kernel's pointers their origins, before `place`.
    pub(super) fn add_arguments(&mut self, kernel: Value, place: Value) {
        let parameters = kernel.parameters();
        for index in pointer_parameters(kernel) {
            let object = self.add_object(Object::Argument(index as u32));
            let (object, pair) = (self.word(object), self.long(0).ty().vector(2));
            let extent = self.call(place, "extent", pair, &[object]);
            let [start, size] = [0, 1].map(|lane| Builder::before(place).lane(extent, lane));
            let is_local = parameters[index].ty().space() == Some(Space::Local);
            let offset = if is_local { self.long(0) } else { start };
            (self.origins).insert(parameters[index], Origin::new([object, offset, size]));
        }
    }

    fn variable(&mut self, variable: Value) -> Origin {
        let bytes = if variable.is_variable() {
            self.module.size_of(variable.content_type())
        } else if variable.is_instruction() {
            let count = variable.operand(0).as_integer().unwrap_or(0);
            (self.module.size_of(variable.allocated_type())).saturating_mul(count)
        } else {
            let function = variable.parameter_of();
            let index = function.parameters().iter().position(|&it| it == variable);
            let copied = index.and_then(|index| function.copied_type(index));
            copied.map_or(0, |ty| self.module.size_of(ty))
        };
        let (space, flags) = match variable.ty().space().filter(|_| variable.is_variable()) {
            Some(Space::Local) => ("local", size::LOCAL),
            Some(Space::Global) => ("global", 0),
            Some(Space::Constant) => ("constant", 0),
            _ => ("private", size::PRIVATE),
        };
        let size = bytes.min(size::BYTES) | flags;
        let object = self.add_object(Object::Variable {
            name: origins::name(&variable.name()).map(str::to_owned),
            space: space.to_owned(),
            size,
        });
        self.fixed(object, size)
    }

    /// Hands on the origins of the pointers that a call passes, or that a function returns.
    pub(super) fn pass_origins(&mut self, instruction: Value) {
        if let Some(callee) = instruction.callee().filter(|&to| self.flow.has_checks(to)) {
            for (pointer, first) in origin_parameters(callee) {
                let parts = self.origin(instruction.operand(pointer)).parts();
                (first..)
                    .zip(parts)
                    .for_each(|(at, part)| instruction.set_operand(at, part));
            }
            instruction.set_operand(callee.parameters().len() - 1, self.state(instruction));
        } else if instruction.is(Opcode::LLVMRet)
            && let [pointer] = instruction.operands()[..]
            && is_pointer(pointer)
        {
            let [object, offset, size] = self.origin(pointer).parts();
            self.run(
                instruction,
                "give",
                &[self.state(instruction), object, offset, size],
            );
        }
    }

    /// Gives the origins' phis their operands. It comes last, since guards split blocks.
    pub(super) fn close_phis(&mut self) {
        while let Some(phi) = self.open_phis.pop() {
            for (block, pointer) in phi.incoming() {
                let parts = self.origin(pointer).parts();
                for (own, part) in self.origins[&phi].parts().into_iter().zip(parts) {
                    own.add_incoming(block, part);
                }
            }
        }
    }
}
