//! Typed values: how they are written, laid out and compared.

use std::ffi::CString;

use half::f16;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

/// A scalar or vector type.
#[derive(Clone, Copy)]
pub struct Type {
    class: Class,
    bytes: usize,
    lanes: usize,
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    Absolute(f64),
    Ulps(f64),
}

impl Type {
    pub fn parse(name: &str) -> Self {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (class, bytes) = match scalar {
            "char" => (Class::Signed, 1),
            "uchar" => (Class::Unsigned, 1),
            "short" => (Class::Signed, 2),
            "ushort" => (Class::Unsigned, 2),
            "int" => (Class::Signed, 4),
            "uint" => (Class::Unsigned, 4),
            "long" => (Class::Signed, 8),
            "ulong" => (Class::Unsigned, 8),
            "half" => (Class::Float, 2),
            "float" => (Class::Float, 4),
            "double" => (Class::Float, 8),
            _ => panic!("unknown type {name}"),
        };
        let lanes = name[scalar.len()..].parse().unwrap_or(1);
        Self {
            class,
            bytes,
            lanes,
        }
    }

    pub fn size(self) -> usize {
        self.bytes * self.lanes.next_power_of_two()
    }

    /// Where the `index`th scalar of an array lies.
    fn place(self, index: usize) -> std::ops::Range<usize> {
        let start = index / self.lanes * self.size() + index % self.lanes * self.bytes;
        start..start + self.bytes
    }

    /// Lays out `count` elements, given as `random`, as `repeat` and a pattern, or in full.
    pub fn encode(self, count: usize, words: &[&str]) -> Vec<u8> {
        let mut bytes = vec![0; count * self.size()];
        let scalars = count * self.lanes;
        let pattern = match words {
            ["random"] => {
                fastrand::Rng::with_seed(1).fill(&mut bytes);
                return bytes;
            }
            ["repeat", pattern @ ..] if !pattern.is_empty() => pattern,
            all if all.len() == scalars => all,
            all => panic!("{} values where {scalars} are needed: {all:?}", all.len()),
        };
        for (index, word) in pattern.iter().cycle().take(scalars).enumerate() {
            bytes[self.place(index)].copy_from_slice(&self.bits(word).to_le_bytes()[..self.bytes]);
        }
        bytes
    }

    fn bits(self, word: &str) -> u64 {
        match (self.class, self.bytes) {
            (Class::Float, 2) => f16::from_f64(float(word)).to_bits().into(),
            (Class::Float, 4) => (float(word) as f32).to_bits().into(),
            (Class::Float, _) => float(word).to_bits(),
            _ => integer(word),
        }
    }

    /// Describes the first few scalars of `got` that are not those of `expected`.
    pub fn compare(self, got: &[u8], expected: &[u8], tolerance: Tolerance) -> Vec<String> {
        let scalar = |bytes: &[u8], index| {
            let mut word = [0; 8];
            word[..self.bytes].copy_from_slice(&bytes[self.place(index)]);
            u64::from_le_bytes(word)
        };
        (0..expected.len() / self.size() * self.lanes)
            .map(|index| (index, scalar(got, index), scalar(expected, index)))
            .filter(|&(_, got, expected)| !self.close(got, expected, tolerance))
            .map(|(index, got, expected)| {
                format!(
                    "[{index}] is {}, not {}",
                    self.show(got),
                    self.show(expected)
                )
            })
            .take(8)
            .collect()
    }

    /// As in piglit, all NaNs are equal, and so are both zeros.
    fn close(self, got: u64, expected: u64, tolerance: Tolerance) -> bool {
        let steps = (self.rank(got) - self.rank(expected)).abs() as f64;
        let (Tolerance::Absolute(limit) | Tolerance::Ulps(limit)) = tolerance;
        if self.class != Class::Float {
            return steps <= limit;
        }
        let (got, expected) = (self.float(got), self.float(expected));
        match tolerance {
            _ if expected.is_nan() => got.is_nan(),
            _ if !got.is_finite() || !expected.is_finite() => got == expected,
            Tolerance::Absolute(_) => (got - expected).abs() <= limit,
            Tolerance::Ulps(_) => steps <= limit,
        }
    }

    /// The value's place among all values of its type, counted from zero.
    fn rank(self, bits: u64) -> i128 {
        let (bits, sign) = (i128::from(bits), 1 << (8 * self.bytes - 1));
        match self.class {
            Class::Signed if bits >= sign => bits - 2 * sign,
            Class::Float if bits >= sign => sign - bits,
            _ => bits,
        }
    }

    fn float(self, bits: u64) -> f64 {
        match self.bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn show(self, bits: u64) -> String {
        match self.class {
            Class::Float => format!("{:?} ({bits:#x})", self.float(bits)),
            _ => format!("{} ({bits:#x})", self.rank(bits)),
        }
    }
}

fn integer(word: &str) -> u64 {
    let digits = word.trim_start_matches(['-', '+']).to_ascii_lowercase();
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    }
    .unwrap_or_else(|_| panic!("{word} is not an integer"));
    if word.starts_with('-') {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }
}

/// C's syntax, which has hexadecimal floats.
pub fn float(word: &str) -> f64 {
    let text = CString::new(word).expect("a word without a NUL");
    let mut end = std::ptr::null_mut();
    // SAFETY: `text` is a C string, and `strtod` leaves `end` inside it.
    let (value, rest) = unsafe { (libc::strtod(text.as_ptr(), &mut end), *end) };
    assert_eq!(rest, 0, "{word} is not a number");
    value
}
