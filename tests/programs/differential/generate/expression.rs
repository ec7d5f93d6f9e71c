//! Expressions. None has a side effect, so the order of evaluation does not matter.

use super::place::Want;
use super::types::{Int, Space, Type};
use super::{Feature, Generator};

const WRAPPING: [&str; 8] = ["+", "+", "-", "*", "^", "^", "&", "|"];

impl Generator {
    /// A value of any type but an array, if the function can make one.
    pub fn value(&mut self, ty: &Type, depth: usize) -> Option<String> {
        match *ty {
            Type::Int(int) => Some(self.int(int, depth)),
            Type::Vector(int, lanes) => Some(self.vector(int, lanes, depth)),
            _ if depth > 0 && self.one_in(3) => {
                let (a, b) = (self.value(ty, depth - 1)?, self.value(ty, depth - 1)?);
                Some(format!("({} ? {a} : {b})", self.condition(depth - 1)))
            }
            Type::Pointer(space, ref target) if !self.one_in(4) => {
                self.address(space, target, depth)
            }
            _ => self.load(ty, depth),
        }
    }

    pub fn address(&mut self, space: Space, target: &Type, depth: usize) -> Option<String> {
        let want = Want {
            ty: Some(target),
            pointer: Some(space),
            writable: false,
        };
        let pointer = Type::Pointer(space, target.clone().into());
        Some(format!("({pointer})&{}", self.place(want, depth)?.text))
    }

    fn load(&mut self, ty: &Type, depth: usize) -> Option<String> {
        let want = Want {
            ty: Some(ty),
            pointer: None,
            writable: false,
        };
        Some(self.place(want, depth)?.text)
    }

    pub fn literal(&mut self, int: Int) -> String {
        let sign = 1u64 << (8 * int.bytes - 1);
        let bits = match self.rng.u8(..4) {
            0 => self.pick(&[0, 1, u64::MAX, sign, sign - 1]),
            1 => self.rng.u64(..40),
            _ => self.rng.u64(..),
        };
        format!("({int}){:#x}UL", bits & (sign | (sign - 1)))
    }

    pub fn any_int(&mut self, depth: usize) -> String {
        let int = self.int_type();
        self.int(int, depth)
    }

    pub fn int(&mut self, int: Int, depth: usize) -> String {
        if depth == 0 || self.one_in(4) {
            let stored = Type::Int(if self.rng.bool() {
                int
            } else {
                self.int_type()
            });
            return match self.load(&stored, depth) {
                _ if self.one_in(8) => self.literal(int),
                Some(text) if stored == Type::Int(int) => text,
                Some(text) => format!("({int}){text}"),
                None => format!("({int})(h >> {})", self.rng.u8(..16)),
            };
        }
        let (wrapping, depth) = (int.wrapping(), depth - 1);
        let a = self.int(int, depth);
        let text = match self.rng.u8(..12) {
            // The device takes the count modulo the promoted type's width.
            0 | 1 if self.has(Feature::Edges) => {
                let (count, bits) = (self.any_int(depth), 8 * wrapping.bytes);
                match self.rng.bool() {
                    true => format!("SHIFT(({wrapping}){a}, <<, {count}, {bits})"),
                    false => format!("SHIFT({a}, >>, {count}, {bits})"),
                }
            }
            8 if self.has(Feature::Edges) => {
                let from = self.int_type();
                format!("{a} ^ TO({int}, , {from}, _sat, {})", self.int(from, depth))
            }
            0 => format!(
                "({wrapping}){a} << ({} & {})",
                self.any_int(depth),
                8 * wrapping.bytes - 1
            ),
            1 => format!("{a} >> ({} & {})", self.any_int(depth), 8 * int.bytes - 1),
            // The divisor is neither 0 nor -1.
            2 => format!(
                "{a} {} ({int})({} & ~1 | 2)",
                self.pick(&["/", "%"]),
                self.any_int(depth)
            ),
            3 => format!("{a} {} {}", self.pick(&["/", "%"]), self.rng.u8(1..100)),
            4 => format!("{} ? {a} : {}", self.condition(depth), self.int(int, depth)),
            5 => format!("{}({wrapping}){a}", self.pick(&["-", "~"])),
            6 => format!("({wrapping}){a} + {}", self.condition(depth)),
            7 if self.has(Feature::Vectors) && int.bytes > 1 => {
                let half = Int {
                    bytes: int.bytes / 2,
                    signed: false,
                };
                format!("{a} ^ AS({int}, {})", self.vector(half, 2, depth))
            }
            _ => format!(
                "({wrapping}){a} {} ({wrapping}){}",
                self.pick(&WRAPPING),
                self.any_int(depth)
            ),
        };
        format!("({int})({text})")
    }

    pub fn comparison(&mut self) -> &'static str {
        self.pick(&["<", "<=", ">", ">=", "==", "!="])
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let text = match self.rng.u8(..8) {
            0 | 1 if depth > 0 => {
                let operator = self.pick(&["&&", "||"]);
                format!(
                    "{} {operator} {}",
                    self.condition(depth - 1),
                    self.condition(depth - 1)
                )
            }
            2 | 3 => {
                let int = self.int_type();
                format!(
                    "{} {} {}",
                    self.int(int, depth),
                    self.comparison(),
                    self.int(int, depth)
                )
            }
            4 => self.same_address(depth).unwrap_or("h % 3 == 0".into()),
            5 | 6 => format!("(h >> {} & 3) == 0", self.rng.u8(..30)),
            _ => format!("({} & {}) != 0", self.any_int(depth), 1 << self.rng.u8(..7)),
        };
        format!("({text})")
    }

    fn same_address(&mut self, depth: usize) -> Option<String> {
        let pointer = self.rng.choice(self.pointers.clone())?;
        let (a, b) = (self.load(&pointer, depth)?, self.value(&pointer, 0)?);
        Some(format!("{a} {} {b}", self.pick(&["==", "!="])))
    }

    pub fn vector(&mut self, int: Int, lanes: usize, depth: usize) -> String {
        let ty = Type::Vector(int, lanes);
        if depth == 0 || self.one_in(4) {
            return self
                .load(&ty, depth)
                .unwrap_or_else(|| self.lanes(int, lanes));
        }
        let depth = depth - 1;
        let unsigned = int.with_sign(false);
        let splat = |int: Int, value: usize| {
            format!(
                "VECTOR({int}{lanes}, {})",
                vec![value.to_string(); lanes].join(", ")
            )
        };
        match self.rng.u8(..9) {
            0 => self.lanes(int, lanes),
            1 => {
                let from = self.int_type();
                format!("CONVERT({ty}, {})", self.vector(from, lanes, depth))
            }
            2 => self.swizzle(int, lanes, depth),
            3 => {
                let [a, b, c, d] = [(); 4].map(|()| self.vector(int, lanes, depth));
                format!("SELECT({ty}, {a} {} {b}, {c}, {d})", self.comparison())
            }
            4 if self.has(Feature::Edges) => {
                let [a, b] = [(); 2].map(|()| self.vector(int, lanes, depth));
                let operator = if int.signed { ">>" } else { "<<" };
                format!("SHIFT({a}, {operator}, {b}, ({int}){})", 8 * int.bytes)
            }
            4 => {
                let [a, b] = [(); 2].map(|()| self.vector(int, lanes, depth));
                format!("({a} >> ({b} & {}))", splat(int, 8 * int.bytes - 1))
            }
            5 if lanes != 3 => {
                let from = self.int_type();
                match ty.size() / from.bytes {
                    count @ 2..=16 => format!("AS({ty}, {})", self.vector(from, count, depth)),
                    _ => self.lanes(int, lanes),
                }
            }
            _ => {
                let [a, b] = [(); 2].map(|()| self.vector(unsigned, lanes, depth));
                format!("AS({ty}, {a} {} {b})", self.pick(&WRAPPING))
            }
        }
    }

    /// A vector put together from scalars.
    fn lanes(&mut self, int: Int, lanes: usize) -> String {
        let mut lane = || {
            if self.rng.usize(..lanes) < 2 {
                self.int(int, 0)
            } else {
                self.literal(int)
            }
        };
        let values: Vec<_> = (0..lanes).map(|_| lane()).collect();
        format!("VECTOR({int}{lanes}, {})", values.join(", "))
    }

    fn swizzle(&mut self, int: Int, lanes: usize, depth: usize) -> String {
        let from = self.pick(&[2, 3, 4, 8, 16]);
        let picked: Vec<_> = (0..lanes).map(|_| self.rng.usize(..from)).collect();
        let digits: String = picked.iter().map(|lane| format!("{lane:x}")).collect();
        let on_host: String = picked.iter().map(|lane| format!("v[{lane}],")).collect();
        format!(
            "SWIZZLE({}, s{digits}, ({int}{lanes}){{{on_host}}})",
            self.vector(int, from, depth)
        )
    }
}
