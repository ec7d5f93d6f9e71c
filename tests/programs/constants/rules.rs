//! For which operands a built-in's result is specified, and how closely.

use fastrand::Rng;
use regex_lite::Regex;

use super::number::{Class, Element};

/// These take handles or give no value. `tests/kernels/builtins` checks them.
pub const LEFT_OUT: &str = "^_|image|^async_|^wait_group|^prefetch|barrier|fence|^clock_|_block_";
pub const RETURNS_NOTHING: &str = "^vstore|^atomic_(init|store|flag_clear)";

#[derive(Clone, Copy)]
pub enum Operand {
    /// Anything but a denormal number, which a device may flush.
    Any,
    /// Small and positive.
    Tame,
    /// From 0 to 1.
    Low,
    High,
    /// From 0 to 3.
    Index,
    /// This number, which stays a constant.
    Fixed(u8),
}

/// How far two results of a real type may differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Closeness {
    Exact,
    /// Exact, but for the sign of zero.
    AnyZero,
    /// Each is within 16 ULP of the truth. These are the long functions.
    Near,
    /// By 1%, of 1 at least.
    Rough,
}

use Closeness::*;
use Operand::*;

/// The names, the operands, and the closeness. The first row that matches counts, and a row's last
/// operand repeats. A name also matches with "/real" after it, if an operand is of a real type.
#[rustfmt::skip]
const RULES: &[(&str, &[Operand], Closeness)] = &[
    (r"^convert_u?(char|short|int|long)\d*(_rt.)?/real", &[Tame], Exact),
    ("^(native|half|fast)_", &[Tame], Rough),
    ("^(a?(sin|cos|tan)|cbrt|erf|exp|[lt]gamma|log($|1|2)|r?sqrt|hypot|pow|rootn)", &[Any], Near),
    ("^(degrees|radians|length|distance|normalize)$", &[Any], Near),
    ("^(dot|cross|mad)/real", &[Tame], Rough),
    ("^(fmin|fmax|minmag|maxmag)$", &[Any], AnyZero),
    ("^(min|max)/real|^(mul|mad)24", &[Tame], Exact),
    ("^clamp", &[Any, Low, High], AnyZero),
    ("^mix", &[Tame, Tame, Low], Rough),
    ("^smoothstep", &[Low, High, Tame], Rough),
    ("^bitfield_extract", &[Any, Index], Exact),
    ("^bitfield_insert", &[Any, Any, Index], Exact),
    ("^vload", &[Fixed(0), Any], Exact),
    ("^vstore", &[Any, Fixed(0), Any], Exact),
    ("^get_", &[Index], Exact),
    ("^atomic_flag", &[Low], Exact),
    ("^atomic_fetch_(min|max).*/real", &[Tame], Exact),
    ("^work_group_broadcast", &[Any, Index, Fixed(0)], Exact),
    ("clustered_rotate", &[Any, Index, Fixed(4)], Exact),
    ("clustered_reduce_(add|mul)/real", &[Low, Fixed(4)], Rough),
    ("clustered_reduce", &[Any, Fixed(4)], AnyZero),
    ("_group_.*_(add|mul)/real", &[Low], Rough),
    ("_group_.*_(min|max)/real", &[Tame], Exact),
    ("^sub_group_ballot_find", &[High], Exact),
    ("^intel_sub_group_shuffle_(up|down)", &[Any, Any, Low], Exact),
    ("sub_group_.*(broadcast|shuffle|rotate|bit_extract)", &[Any, Low], Exact),
    ("", &[Any], Exact),
];

#[derive(Clone, Copy)]
pub struct Rule {
    operands: &'static [Operand],
    pub closeness: Closeness,
}

pub struct Rules(Vec<(Regex, Rule)>);

impl Default for Rules {
    fn default() -> Self {
        let compile = |&(names, operands, closeness): &(&str, _, _)| {
            let rule = Rule {
                operands,
                closeness,
            };
            (Regex::new(names).expect("a regular expression"), rule)
        };
        Self(RULES.iter().map(compile).collect())
    }
}

impl Rules {
    pub fn find(&self, name: &str, takes_reals: bool) -> Rule {
        let marked = takes_reals.then(|| format!("{name}/real"));
        let names = || marked.as_deref().into_iter().chain([name]);
        let mut rows = self.0.iter();
        let row = rows.find(|(pattern, _)| names().any(|name| pattern.is_match(name)));
        row.expect("the last row matches all").1
    }
}

impl Rule {
    pub fn operand(self, position: usize) -> Operand {
        self.operands[position.min(self.operands.len() - 1)]
    }
}

impl Operand {
    /// The bits of its values, shuffled.
    pub fn values(self, element: Element, rng: &mut Rng) -> Vec<u64> {
        let convert = |values: &[f64]| Vec::from_iter(values.iter().map(|&x| element.bits_of(x)));
        let mut values = match self {
            Any if element.class == Class::Real => {
                let (least, most) = element.range();
                let random = (1.0 + rng.f64()) * 2f64.powi(rng.i32(-10..14));
                let plain = [0.0, least, 0.1, 0.5, 1.0, 2.5, 3.0, 128.0, 255.5, random];
                let large = [65536.0, 2f64.powi(31), 2f64.powi(63), most, f64::INFINITY];
                let both_signs = plain.iter().chain(&large).flat_map(|&x| [x, -x]);
                convert(&Vec::from_iter(both_signs.chain([f64::NAN])))
            }
            Any => {
                let (top, bits) = (element.mask() / 2 + 1, 8 * element.bytes as u64);
                let random = [rng.u64(..), rng.u64(..) >> rng.u8(..64)];
                let values = [0, 1, 2, bits, 255, top - 1, top].into_iter().chain(random);
                let both_signs = values.flat_map(|x| [x, x.wrapping_neg()]);
                both_signs.map(|x| x & element.mask()).collect()
            }
            Tame => convert(&[0.25, 0.5, 1.0, 1.25, 1.5, 2.5, 3.0, 7.75]),
            Low => convert(&[0.0, 0.25, 1.0]),
            High => convert(&[3.0, 10.5, 101.0]),
            Index => convert(&[0.0, 1.0, 2.0, 3.0]),
            Fixed(value) => convert(&[value.into()]),
        };
        rng.shuffle(&mut values);
        values
    }
}

impl Closeness {
    pub fn accepts(self, element: Element, a: u64, b: u64) -> bool {
        if a == b || element.class != Class::Real {
            return a == b;
        }
        let (x, y, least) = (element.real_of(a), element.real_of(b), element.range().0);
        if x.is_nan() || y.is_nan() {
            return x.is_nan() && y.is_nan();
        }
        let was_flushed = x != y && x.abs().max(y.abs()) <= least && (x == 0.0 || y == 0.0);
        was_flushed
            || x == y && !clast_harness::keeps_special_values()
            || match self {
                Exact => false,
                AnyZero => x == y,
                Near => a.abs_diff(b) <= if element.bytes == 2 { 8 } else { 32 },
                Rough => x == y || (x - y).abs() <= x.abs().min(y.abs()).max(1.0) / 100.0,
            }
    }
}
