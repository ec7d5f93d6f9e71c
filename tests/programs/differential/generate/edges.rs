//! Operations whose value OpenCL C may leave unspecified. Such a value is replaced, or stored where
//! nothing is compared; the code around it must run as written.

use super::floats::{choose, gather, mix_lanes, width};
use super::types::Int;
use super::{Feature, Generator};
use crate::differential::program::JUNK_SUM;

impl Generator {
    pub fn edge(&mut self) -> String {
        match self.has(Feature::Floats) && self.rng.bool() {
            true => self.conversion(),
            false => self.division(),
        }
    }

    fn division(&mut self) -> String {
        let (int, lanes) = (self.int_type(), self.few_lanes());
        let may_overflow = int.signed && self.rng.bool();
        let least = format!("({int}){:#x}UL", 1u64 << (8 * int.bytes - 1));
        let dividend = |_| match self.rng.u8(..6) {
            0 => least.clone(),
            1 | 2 => format!("({int})({} ? {least} : ({int})h)", self.condition(0)),
            _ => self.int(int, 0),
        };
        let a = gather(int, (0..lanes).map(dividend).collect());
        let b = (0..lanes).map(|_| self.divisor(int, may_overflow));
        let b = gather(int, b.collect());
        let specified = match may_overflow {
            true => format!("((b != ({int})0) & ((a != {least}) | (b != ({int})-1)))"),
            false => format!("(b != ({int})0)"),
        };
        let (n, operator) = (width(lanes), self.pick(&["/", "%"]));
        let rest = self.use_if(&specified, int, lanes);
        format!("{{ {int}{n} a = {a}, b = {b}, q = DIVIDE({int}, {n}, a, {operator}, b); {rest} }}")
    }

    /// A number that is often 0, and with `may_be_negative` often -1.
    fn divisor(&mut self, int: Int, may_be_negative: bool) -> String {
        let small = match self.rng.choice(self.frame.counters.clone()) {
            Some(counter) if self.rng.bool() => counter,
            _ if self.one_in(4) => self.rng.u8(..3).to_string(),
            _ => format!("({} & 3)", self.any_int(0)),
        };
        let offset = u8::from(may_be_negative);
        format!("({int})((int){small} - {offset})")
    }

    fn conversion(&mut self) -> String {
        let (shape, mut int) = (self.shape(), self.int_type());
        // A vector's `?:` needs a mask of the result's width.
        if shape.lanes > 1 {
            int.bytes = shape.bytes;
        }
        let (element, n) = (shape.element(), width(shape.lanes));
        let x = if self.rng.bool() {
            self.real(shape).text
        } else {
            let literals = (0..shape.lanes).map(|_| self.real_lane(shape, true));
            gather(element, literals.collect())
        };
        let end = format!("0x1p{}f", 8 * int.bytes - usize::from(int.signed));
        let start = if int.signed { &format!("-{end}") } else { "0" };
        let specified = format!("((x >= ({element}){start}) & (x < ({element}){end}))");
        let converted = match shape.lanes == 1 && self.rng.bool() {
            true => format!("CAST({int}, x)"),
            false => format!("TO({int}, {n}, {element}, , x)"),
        };
        let rest = self.use_if(&specified, int, shape.lanes);
        format!("{{ {element}{n} x = {x}; {int}{n} q = {converted}; {rest} }}")
    }

    /// Statements that use `q` in the lanes where it is specified.
    fn use_if(&mut self, specified: &str, int: Int, lanes: usize) -> String {
        let other = gather(int, (0..lanes).map(|_| self.literal(int)).collect());
        let mixed = mix_lanes("q", lanes);
        match self.rng.u8(..4) {
            0 if lanes == 1 => format!("if (!{specified}) q = {other}; {mixed}"),
            1 if lanes == 1 => format!("sum[{JUNK_SUM}] = q; if ({specified}) {mixed}"),
            2 if lanes == 1 => format!("sum[{JUNK_SUM}] = q; MIX({specified});"),
            _ => {
                let ty = format!("{int}{}", width(lanes));
                format!(
                    "q = {}; {mixed}",
                    choose(&ty, lanes, specified, "q", &other)
                )
            }
        }
    }
}
