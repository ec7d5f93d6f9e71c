//! Makes a program from a seed.
//!
//! A program has no undefined behaviour: arithmetic is guarded, indices are reduced, every pointer
//! outlives what it is stored in, and a work-item touches another's memory only between barriers or
//! under a lock. It stays so if a line or a block is removed, unless the host then refuses it. The
//! reducer relies on that, so whatever must not be parted stands on one line.

mod edges;
mod expression;
mod features;
mod floats;
mod flow;
mod functions;
mod place;
mod statement;
mod together;
mod types;

use std::mem::replace;
use std::rc::Rc;

use fastrand::Rng;

use super::program::{Program, Route, SLOT_BYTES};
pub use features::{Choice, Feature, Features};
use floats::Shape;
use place::Place;
use types::{Int, Kind, Record, Space, Type};

pub fn generate(seed: u64, choice: &Choice) -> (Program, Features) {
    let mut generator = Generator::new(seed, choice);
    generator.program();
    let has = |feature| generator.features.contains(&feature);
    let route = Route {
        linked: has(Feature::Linked),
        spirv: has(Feature::Spirv),
        promoted: has(Feature::Spirv) && has(Feature::Promoted),
    };
    let needs_3 = has(Feature::Generic) || has(Feature::SubGroups);
    let mut options = format!("-cl-std=CL{}", if needs_3 { "3.0" } else { "1.2" });
    let mut head = include_str!("device.h").to_owned();
    if has(Feature::Floats) && has(Feature::FloatDivision) {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if has(Feature::Floats) && has(Feature::ContractOff) {
        head += "#pragma OPENCL FP_CONTRACT OFF\n";
    }
    let program = Program::new(route, &options, &head, &generator.text);
    (program, generator.features)
}

#[derive(Clone)]
pub struct Signature {
    pub result: Option<Type>,
    pub parameters: Vec<Type>,
    pub cost: usize,
    pub size: usize,
    pub meets: bool,
    pub locks: bool,
}

/// What the current statement may do.
#[derive(Default)]
pub struct Context {
    pub may_return: bool,
    /// Whether it may call a sub-group function. It may not where `goto` decides who gets there.
    pub may_meet: bool,
    pub may_lock: bool,
    pub in_loop: bool,
    /// Whether labels of any kind may stand at any depth.
    pub jumps: bool,
    /// The labels of the innermost `switch` that are still to be placed.
    pub cases: Option<Vec<String>>,
    pub labels_placed: Vec<String>,
    pub labels_ahead: Vec<String>,
}

impl Context {
    /// For statements that no jump enters or leaves.
    pub fn sealed(may_meet: bool, may_lock: bool) -> Self {
        Self {
            may_meet,
            may_lock,
            ..Self::default()
        }
    }
}

/// The function being generated.
#[derive(Default)]
pub struct Frame {
    pub is_kernel: bool,
    pub result: Option<Type>,
    pub context: Context,
    /// What expressions can start from.
    pub roots: Vec<Place>,
    pub reals: Vec<(String, Shape)>,
    /// Declarations and initial values. They come first, so no jump passes one.
    pub prologue: String,
    pub body: String,
    pub depth: usize,
    pub counters: Vec<String>,
    /// How often the current statement may run in one call, and how many statements a call may run.
    pub weight: usize,
    pub cost: usize,
    /// How many statements it has with every call inlined.
    pub size: usize,
    /// Whether it, or a function that it calls, has a sub-group function or a lock.
    pub meets: bool,
    pub locks: bool,
}

pub struct Generator {
    pub rng: Rng,
    pub features: Features,
    /// 2 for a wide program, and otherwise 1.
    pub scale: usize,
    /// The size at which a function makes no more calls.
    pub size_limit: usize,
    pub lock_space: Space,
    pub records: Vec<Type>,
    /// The pointer types that have something to point to in the kernel.
    pub pointers: Vec<Type>,
    pub functions: Vec<Signature>,
    pub frame: Frame,
    /// The finished declarations.
    pub text: String,
    names: usize,
}

impl Generator {
    fn new(seed: u64, choice: &Choice) -> Self {
        let mut rng = Rng::with_seed(seed);
        let features = choice.features(&mut rng);
        let scale = 1 + usize::from(features.contains(&Feature::Wide));
        // A statement comes to some 20 instructions, and a GPU's calls are shared from 100,000.
        let size_limit = match features.contains(&Feature::CallTree) {
            true => rng.usize(8_000..20_000),
            false => 50 * scale * scale,
        };
        Self {
            rng,
            features,
            scale,
            size_limit,
            lock_space: Space::Global,
            records: Vec::new(),
            pointers: Vec::new(),
            functions: Vec::new(),
            frame: Frame::default(),
            text: String::new(),
            names: 0,
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn within(&mut self, context: Context, statements: impl FnOnce(&mut Self)) {
        let outer = replace(&mut self.frame.context, context);
        statements(self);
        self.frame.context = outer;
    }

    /// A new `uint` variable, which expressions do not use.
    pub fn counter(&mut self, prefix: &str) -> String {
        let name = self.name(prefix);
        self.frame.prologue += &format!("    uint {name} = 0;\n");
        name
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn int_type(&mut self) -> Int {
        Int {
            bytes: self.pick(&[1, 2, 4, 4, 8]),
            signed: self.rng.bool(),
        }
    }

    pub fn number_type(&mut self) -> Type {
        let (int, lanes) = (self.int_type(), self.pick(&[2, 2, 3, 4, 4, 8, 16]));
        if self.has(Feature::Vectors) && self.one_in(3) && int.bytes * lanes <= 32 * self.scale {
            Type::Vector(int, lanes)
        } else {
            Type::Int(int)
        }
    }

    /// Any type of at most `limit` bytes, made of the records and pointers known so far.
    pub fn any_type(&mut self, limit: usize) -> Type {
        let limit = limit.min(SLOT_BYTES / 4 * self.scale.pow(2));
        loop {
            let mut chosen = match self.rng.u8(..5) {
                0 | 1 if !self.records.is_empty() => self.pick(&self.records.clone()),
                2 if !self.pointers.is_empty() => self.pick(&self.pointers.clone()),
                _ => self.number_type(),
            };
            while self.one_in(3) && (self.has(Feature::StoredPointers) || !chosen.has_pointers()) {
                chosen = chosen.array(self.rng.usize(2..7));
            }
            if chosen.size() <= limit {
                return chosen;
            }
        }
    }

    pub fn type_where(&mut self, limit: usize, suits: impl Fn(&Type) -> bool) -> Type {
        loop {
            let chosen = self.any_type(limit);
            if suits(&chosen) {
                return chosen;
            }
        }
    }

    pub fn add_record(&mut self) {
        let count = self.rng.usize(2..5);
        let (kind, fields) = match self.rng.u8(..6) {
            0 | 1 if self.has(Feature::Unions) => {
                let size = self.pick(&[4, 8, 16, 32]);
                (Kind::Union, (0..count).map(|_| self.view(size)).collect())
            }
            2 => (
                Kind::Packed,
                (0..count).map(|_| Type::Int(self.int_type())).collect(),
            ),
            _ => (
                Kind::Struct,
                (0..count).map(|_| self.any_type(SLOT_BYTES / 8)).collect(),
            ),
        };
        let record = Rc::new(Record {
            number: self.records.len(),
            kind,
            fields,
        });
        self.text += &record.definition();
        self.records.push(Type::Record(record));
    }

    /// A number, or an array of numbers, that fills `size` bytes.
    fn view(&mut self, size: usize) -> Type {
        let number = self.type_where(size, |t| t.is_number() && t.is_dense());
        match size / number.size() {
            1 => number,
            length => number.array(length),
        }
    }

    /// Adds a pointer to some part of an object.
    pub fn add_pointer(&mut self, space: Space, mut target: Type) {
        while let parts @ [_, ..] = target.parts() {
            let is_array = matches!(target, Type::Array(..));
            if !is_array && (target.align() == 1 || self.rng.bool()) {
                break;
            }
            target = self.pick(parts);
        }
        let is_generic = self.has(Feature::Generic) && space != Space::Constant && self.rng.bool();
        let space = if is_generic { Space::Generic } else { space };
        self.pointers.push(Type::Pointer(space, target.into()));
    }
}
