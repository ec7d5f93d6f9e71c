//! The generator's state, and its choice of types.

use std::rc::Rc;

use fastrand::Rng;

use super::SLOT_BYTES;
use super::place::Place;
use super::types::{Int, Kind, Record, Space, Type};

/// Seeds from here on give programs several times as large. lavapipe needs seconds for each.
const FIRST_LARGE_SEED: u64 = 10_000;

/// Each program uses only some features, so that the compiler's paths for simple code run too.
pub struct Features {
    pub gotos: bool,
    pub casts: bool,
    pub unions: bool,
    pub vectors: bool,
    pub stored_pointers: bool,
    pub generic: bool,
    /// Whether local memory is laid out with the work-items' elements next to each other.
    pub narrow_local: bool,
}

pub struct Signature {
    pub result: Option<Type>,
    pub parameters: Vec<Type>,
    pub cost: usize,
}

/// The function being generated.
#[derive(Default)]
pub struct Frame {
    pub is_kernel: bool,
    pub result: Option<Type>,
    pub may_return: bool,
    /// What expressions can start from.
    pub roots: Vec<Place>,
    /// Declarations and initial values. They come first, so no jump passes one.
    pub prologue: String,
    pub body: String,
    pub depth: usize,
    pub counters: Vec<String>,
    pub in_loop: bool,
    /// The labels of the innermost `switch` that are still to be placed.
    pub cases: Option<Vec<String>>,
    pub labels_placed: Vec<String>,
    pub labels_ahead: Vec<String>,
    /// How often the current statement may run in one call, and how many statements a call may run.
    pub weight: usize,
    pub cost: usize,
}

pub struct Generator {
    pub rng: Rng,
    pub features: Features,
    /// 1 for a small program, and 2 for a large one.
    pub scale: usize,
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
    pub fn new(seed: u64, has_generic: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut often = || rng.u8(..3) != 0;
        let features = Features {
            gotos: often(),
            casts: often(),
            unions: often(),
            vectors: often(),
            stored_pointers: often(),
            generic: !often() && has_generic,
            narrow_local: often(),
        };
        Self {
            rng,
            features,
            scale: if seed < FIRST_LARGE_SEED { 1 } else { 2 },
            records: Vec::new(),
            pointers: Vec::new(),
            functions: Vec::new(),
            frame: Frame::default(),
            text: String::new(),
            names: 0,
        }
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
        if self.features.vectors && self.one_in(3) && int.bytes * lanes <= 32 * self.scale {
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
            while self.one_in(3) && (self.features.stored_pointers || !chosen.has_pointers()) {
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
            0 | 1 if self.features.unions => {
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
        let is_generic = self.features.generic && space != Space::Constant && self.rng.bool();
        let space = if is_generic { Space::Generic } else { space };
        self.pointers.push(Type::Pointer(space, target.into()));
    }
}
