//! State machines with several entries, and long chains of branches.

use std::mem::replace;

use super::Generator;
use super::types::Int;

impl Generator {
    /// States that jump to each other, until `left` has counted down.
    pub fn machine(&mut self, size: usize) {
        let count = self.rng.usize(2..7);
        let states: Vec<_> = (0..count).map(|_| self.name("S")).collect();
        let (left, done) = (self.counter("left"), self.name("D"));
        let steps = self.rng.usize(2..10);
        self.line(&format!("{left} = {steps};"));
        for _ in 0..self.rng.usize(1..=count) {
            let entry = self.transition(&states);
            self.line(&entry);
        }
        // Which work-items take the same round of a loop with several entries is not defined.
        let may_meet = replace(&mut self.frame.context.may_meet, false);
        self.frame.weight *= 2;
        for state in &states {
            let count_down = format!("if ({left} == 0) goto {done}; {left}--;");
            let (before, after) = match self.rng.bool() {
                true => (count_down.as_str(), ""),
                false => ("", count_down.as_str()),
            };
            let mark = self.rng.u8(..);
            self.line(&format!("{state}: {before} MIX({mark});"));
            let size = self.rng.usize(..=size.div_ceil(count));
            self.nested(size);
            let transition = self.transition(&states);
            self.line(&format!("{after} {transition}"));
            if self.one_in(3) {
                let next = self.pick(&states);
                self.line(&format!("goto {next};"));
            }
        }
        self.frame.weight /= 2;
        self.frame.context.may_meet = may_meet;
        self.line(&format!("{done}:;"));
    }

    fn transition(&mut self, states: &[String]) -> String {
        let [a, b, c] = [(); 3].map(|()| self.pick(states));
        let bit = self.rng.u8(..30);
        match self.rng.u8(..5) {
            0 => format!(
                "switch (h >> {bit} & 3) {{ case 0: goto {a}; case 1: goto {b}; case 2: goto {c}; }}"
            ),
            1 => format!("if {} goto {a};", self.condition(0)),
            _ => format!("if (h >> {bit} & 1) goto {a};"),
        }
    }

    /// A `switch`, a chain of `else if`, or a row of early returns, with very many arms.
    pub fn chain(&mut self) {
        let (key, stride) = (self.counter("key"), self.pick(&[1, 1, 37]));
        let kind = self
            .rng
            .u8(..if self.frame.context.may_return { 3 } else { 2 });
        // The compiler treats very long ones differently.
        let arms = self.pick(&[40, 40, 260]) + self.rng.usize(..80);
        let value = self.int(Int::UINT, 0);
        self.line(&format!(
            "{key} = ({value} ^ h >> 5) % {} * {stride};",
            arms + 9
        ));
        let keys = (0..arms).map(|arm| arm * stride);
        match kind {
            0 => {
                self.line(&format!("switch ({key}) {{"));
                for value in keys {
                    self.line(&format!("case {value}:;"));
                    self.arm();
                    if !self.one_in(8) {
                        self.line("    break;");
                    }
                }
                self.line("}");
            }
            1 => {
                for value in keys {
                    let start = if value == 0 { "" } else { "} else " };
                    let comparison = self.pick(&["==", "==", "<="]);
                    self.line(&format!("{start}if ({key} {comparison} {value}) {{"));
                    self.arm();
                }
                self.line("}");
            }
            _ => {
                for value in keys {
                    let leave = self.leave().unwrap_or_default();
                    self.line(&format!(
                        "if ({key} == {value}) {{ h += {value}; {leave} }}"
                    ));
                    self.line("h += h >> 3;");
                }
            }
        }
    }

    fn arm(&mut self) {
        if self.one_in(12) {
            self.nested(1);
        } else {
            let (operator, operand) = (self.pick(&["+", "^"]), self.rng.u32(..));
            self.line(&format!("    h {operator}= {operand}U;"));
        }
    }
}
