//! Floating point, with results that are the same on every conforming device.
//!
//! A statement has one operation, so nothing may fuse. No value is denormal, since the generator
//! knows a power of two that each is a multiple of. A NaN's bits are never looked at.

use super::types::{Int, Space, Type};
use super::{Feature, Generator};

const ROUNDINGS: [&str; 6] = ["", "", "_rte", "_rtz", "_rtp", "_rtn"];

/// All are multiples of 2^-23, and exact as floats.
#[rustfmt::skip]
const LITERALS: [&str; 24] = [
    "0.0f", "-0.0f", "1.0f", "-1.0f", "0.5f", "-0.5f", "1.5f", "2.5f", "0x1.000002p0f", "4097.0f",
    "127.5f", "-128.5f", "255.5f", "65535.5f", "0x1.fffffep30f", "0x1p31f", "-0x1p31f", "0x1p32f",
    "0x1p63f", "-0x1p64f", "0x1.fffffep127f", "INFINITY", "-INFINITY", "NAN",
];

/// A float or a double, or a vector of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub bytes: usize,
    pub lanes: usize,
}

/// A variable or an expression. A finite value is a multiple of 2^`grain`.
#[derive(Clone)]
pub struct Real {
    pub text: String,
    grain: i32,
}

/// What follows a type's name: the lanes of a vector, or nothing.
pub fn width(lanes: usize) -> String {
    match lanes {
        1 => String::new(),
        _ => lanes.to_string(),
    }
}

/// Each lane of a variable.
pub fn lanes_of(name: &str, lanes: usize) -> Vec<String> {
    match lanes {
        1 => vec![name.to_owned()],
        _ => (0..lanes).map(|lane| format!("{name}[{lane}]")).collect(),
    }
}

/// A scalar, or a vector put together from scalars.
pub fn gather(element: impl std::fmt::Display, mut lanes: Vec<String>) -> String {
    match lanes.len() {
        1 => lanes.remove(0),
        count => format!("VECTOR({element}{count}, {})", lanes.join(", ")),
    }
}

impl Shape {
    pub fn element(self) -> &'static str {
        if self.bytes == 4 { "float" } else { "double" }
    }

    pub fn name(self) -> String {
        format!("{}{}", self.element(), width(self.lanes))
    }

    /// The first two arguments of the macros that work lane by lane.
    fn arguments(self) -> String {
        format!("{}, {}", self.element(), width(self.lanes))
    }

    fn bits(self) -> Int {
        Int {
            bytes: self.bytes,
            signed: false,
        }
    }

    fn digits(self) -> i32 {
        if self.bytes == 4 { 24 } else { 53 }
    }

    /// The exponent of the smallest normal number.
    fn finest_grain(self) -> i32 {
        if self.bytes == 4 { -126 } else { -1022 }
    }
}

impl Generator {
    pub fn shape(&mut self) -> Shape {
        let is_double = self.has(Feature::Doubles) && self.one_in(3);
        Shape {
            bytes: if is_double { 8 } else { 4 },
            lanes: self.few_lanes(),
        }
    }

    pub fn few_lanes(&mut self) -> usize {
        match self.has(Feature::Vectors) {
            true => self.pick(&[1, 1, 1, 1, 2, 3, 4]),
            false => 1,
        }
    }

    /// A chain of operations, and uses of their results.
    pub fn float_block(&mut self) {
        let shape = match self.rng.choice(self.frame.reals.clone()) {
            Some((_, shape)) if self.rng.bool() => shape,
            _ => self.shape(),
        };
        self.line("{");
        self.frame.depth += 1;
        let mut values = Vec::new();
        for step in 0..self.rng.usize(4..9) {
            let result = (step >= 2).then(|| self.operation(shape, &values));
            let Real { text, grain } = (result.flatten())
                .filter(|result| result.grain >= shape.finest_grain())
                .unwrap_or_else(|| self.real(shape));
            let name = self.name("t");
            self.line(&format!("{} {name} = {text};", shape.name()));
            values.push(Real { text: name, grain });
        }
        let last = values.last().expect("a value").clone();
        self.line(&mix(shape, &last.text));
        for _ in 0..self.rng.usize(1..3) {
            let text = self.use_of(shape, &values);
            text.inspect(|text| self.line(text));
        }
        self.frame.depth -= 1;
        self.line("}");
    }

    /// A new value, whose grain is at least that of the function's own variables.
    pub fn real(&mut self, shape: Shape) -> Real {
        let lanes = 0..shape.lanes;
        let (text, grain) = match self.rng.u8(..8) {
            0 => {
                let from = self.int_type();
                let values = gather(from, lanes.map(|_| self.int(from, 0)).collect());
                let (to, how) = (shape.arguments(), self.rounding());
                (format!("TO({to}, {from}, {how}, {values})"), 0)
            }
            1 => (self.real_variable(shape), -shape.digits()),
            2 if shape.bytes == 4 && self.has(Feature::Doubles) => {
                let wide = self.real(Shape { bytes: 8, ..shape }).text;
                let (to, how) = (shape.arguments(), self.rounding());
                (format!("TO({to}, double, {how}, {wide})"), -53)
            }
            kind => {
                let values = lanes.map(|_| self.real_lane(shape, kind == 3)).collect();
                (gather(shape.element(), values), -shape.digits())
            }
        };
        Real { text, grain }
    }

    /// The end of the name of a conversion to a real type.
    fn rounding(&mut self) -> &'static str {
        let how = self.pick(&ROUNDINGS);
        // Where a phi takes such a result, `llvm-spirv` 15 decorates an ID that does not exist.
        let has_phis = self.has(Feature::Spirv) && self.has(Feature::Promoted);
        if has_phis { "" } else { how }
    }

    /// A literal, or a number between 2 and 512 of which every digit counts.
    pub fn real_lane(&mut self, shape: Shape, is_literal: bool) -> String {
        let (element, bits) = (shape.element(), shape.bits());
        if is_literal || self.one_in(8) {
            return format!("({element}){}", self.pick(&LITERALS));
        }
        let random = self.int(bits, 0);
        let factor = format!("({bits}){:#x}UL", self.rng.u64(..));
        let mask = match shape.bytes {
            4 => "0x83ffffffU | 0x40000000U",
            _ => "0x807fffffffffffffUL | 0x4000000000000000UL",
        };
        format!("PUN({element}, ({bits})({random} ^ h * {factor}) & {mask})")
    }

    /// A variable that lives through the function's loops and branches.
    fn real_variable(&mut self, shape: Shape) -> String {
        if let Some((name, _)) = self.frame.reals.iter().find(|each| each.1 == shape) {
            return name.clone();
        }
        let name = self.name("r");
        let values = (0..shape.lanes).map(|_| self.real_lane(shape, true));
        let value = gather(shape.element(), values.collect());
        self.frame.prologue += &format!("    {} {name} = {value};\n", shape.name());
        self.frame.reals.push((name.clone(), shape));
        name
    }

    /// An operation on the last of the values, and on others.
    fn operation(&mut self, shape: Shape, values: &[Real]) -> Option<Real> {
        let (last, b, c) = (values.last()?, self.pick(values), self.pick(values));
        let (x, y, z) = (&last.text, &b.text, &c.text);
        let (of, element, sign) = (shape.arguments(), shape.element(), self.pick(&["+", "-"]));
        let (sum, product) = (last.grain.min(b.grain), last.grain + b.grain);
        let divides = shape.bytes == 8 || self.has(Feature::FloatDivision);
        let (text, grain) = match self.rng.u8(..20) {
            0..=4 => (format!("{x} * {y}"), product),
            5..=7 => (format!("{y} {sign} {x}"), sum),
            8 => (
                format!("MATH3({of}, fma, {x}, {y}, {z})"),
                product.min(c.grain),
            ),
            9 | 10 if self.has(Feature::ContractOff) => {
                (format!("{x} * {y} {sign} {z}"), product.min(c.grain))
            }
            11 => {
                let name = self.pick(&["floor", "ceil", "trunc", "rint", "round"]);
                (format!("MATH1({of}, {name}, {x})"), 0)
            }
            12 if self.rng.bool() => (format!("-{x}"), last.grain),
            12 => (format!("MATH1({of}, fabs, {x})"), last.grain),
            // Of two zeros either may be chosen, and the sum has one sign.
            13 => {
                let name = self.pick(&["fmin", "fmax"]);
                (format!("MATH2({of}, {name}, {x}, {y}) + ({element})0"), sum)
            }
            14 => {
                let test = format!("{x} {} {z}", self.comparison());
                (choose(&shape.name(), shape.lanes, &test, x, y), sum)
            }
            15 if divides => {
                let divisor = self.int(Int::SHORT, 0);
                let grain = last.grain - 16 - shape.digits();
                (format!("{x} / ({element}){divisor}"), grain)
            }
            16 if divides => (
                format!("MATH1({of}, sqrt, {x})"),
                last.grain / 2 - 1 - shape.digits(),
            ),
            _ => (format!("{x} {sign} {y}"), sum),
        };
        Some(Real { text, grain })
    }

    fn use_of(&mut self, shape: Shape, values: &[Real]) -> Option<String> {
        let [a, b, c] = [(); 3].map(|()| self.pick(values));
        let (x, y, z, element) = (&a.text, &b.text, &c.text, shape.element());
        let lane = self.pick(&lanes_of(x, shape.lanes));
        Some(match self.rng.u8(..8) {
            0 | 1 => {
                let (to, how) = (self.int_type(), self.pick(&ROUNDINGS));
                let lanes = width(shape.lanes);
                let mixed = mix_lanes("q", shape.lanes);
                format!(
                    "{{ {to}{lanes} q = TO({to}, {lanes}, {element}, _sat{how}, {x}); {mixed} }}"
                )
            }
            2 | 3 if a.grain >= -shape.digits() => {
                let operator = self.pick(&["=", "+=", "-="]);
                format!("{} {operator} {x};", self.real_variable(shape))
            }
            4 => {
                let other = self.pick(&lanes_of(y, shape.lanes));
                format!("if ({lane} {} {other}) MIX(1);", self.comparison())
            }
            5 if shape.bytes == 4 => {
                let space = self.pick(&[Space::Private, Space::Local, Space::Global]);
                let address = self.address(space, &Type::Int(Int::UINT), 0)?;
                format!("*(float_a {space} *){address} = {lane} == {lane} ? {lane} : 0.0f;")
            }
            // Within one expression the device may fuse or not, and do nothing else.
            6 if shape.lanes == 1 && a.grain + b.grain >= shape.finest_grain() => format!(
                "{{ {element} p = {x} * {y}, apart = p + {z}, either = {x} * {y} + {z}; \
                 MIX(either == apart || either == MATH3({element}, , fma, {x}, {y}, {z}) \
                 || !(MATH1({element}, , fabs, apart) < INFINITY)); }}"
            ),
            _ => mix(shape, x),
        })
    }
}

/// `?:` for a scalar or a vector.
pub fn choose(ty: &str, lanes: usize, test: &str, a: &str, b: &str) -> String {
    match lanes {
        1 => format!("({test} ? {a} : {b})"),
        _ => format!("SELECT({ty}, {test}, {a}, {b})"),
    }
}

pub fn mix_lanes(name: &str, lanes: usize) -> String {
    let mix = |lane: &String| format!("MIX({lane});");
    Vec::from_iter(lanes_of(name, lanes).iter().map(mix)).join(" ")
}

pub fn mix(shape: Shape, name: &str) -> String {
    let mix = |lane: &String| format!("MIX_REAL({}, {lane});", shape.bits());
    Vec::from_iter(lanes_of(name, shape.lanes).iter().map(mix)).join(" ")
}
