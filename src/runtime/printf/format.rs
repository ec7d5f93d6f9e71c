//! Turns one `printf` record into text.
//!
//! A kernel's format is parsed here. C's `snprintf` only sees formats that this module composes,
//! each with one argument of the type that the format names.

use std::ffi::{CString, c_char, c_int, c_longlong};

use clast_binary::shader::{PrintfArgument, PrintfCall};
use half::f16;

/// The largest field width or precision. C99 promises 4095 characters for one conversion.
const MAX_FIELD: u32 = 4095;

/// One conversion specification: `%[flags][width][.precision][vN][length]conversion`.
struct Specification<'a> {
    flags: &'a [u8],
    width: Option<u32>,
    precision: Option<u32>,
    lanes: Option<u32>,
    /// The width of an integer, from the length modifier.
    bytes: usize,
    conversion: u8,
}

/// The bytes that an argument takes in a record.
fn argument_size(argument: &PrintfArgument) -> usize {
    match *argument {
        PrintfArgument::Integer { bytes, lanes } | PrintfArgument::Float { bytes, lanes } => {
            (usize::from(bytes) * usize::from(lanes)).next_multiple_of(4)
        }
        PrintfArgument::String(_) => 4,
    }
}

/// The bytes of a call's record that follow its index.
pub fn arguments_size(call: &PrintfCall) -> usize {
    call.arguments.iter().map(argument_size).sum()
}

/// Appends the text of `call` with the arguments in `data`, which has [`arguments_size`] bytes.
/// A conversion that is malformed, or has no argument that suits it, is shown as it was written.
pub fn append(text: &mut Vec<u8>, call: &PrintfCall, mut data: &[u8]) {
    let mut arguments = call.arguments.iter().map(|argument| {
        let (bytes, rest) = data.split_at(argument_size(argument));
        data = rest;
        (argument, bytes)
    });
    let mut rest = until_nul(&call.format);
    loop {
        text.extend_from_slice(take_while(&mut rest, |byte| byte != b'%'));
        if let Some(after) = rest.strip_prefix(b"%%") {
            text.push(b'%');
            rest = after;
            continue;
        }
        let written = rest;
        if rest.split_off_first().is_none() {
            return;
        }
        let start = text.len();
        let converted = Specification::parse(&mut rest).and_then(|specification| {
            let (argument, bytes) = arguments.next()?;
            specification.append(text, argument, bytes)
        });
        if converted.is_none() {
            let written = &written[..written.len() - rest.len()];
            log::warn!(
                "printf: `{}` is malformed or does not suit its argument",
                written.escape_ascii()
            );
            text.truncate(start);
            text.extend_from_slice(written);
        }
    }
}

impl<'a> Specification<'a> {
    /// Reads what follows a `%`.
    fn parse(rest: &mut &'a [u8]) -> Option<Self> {
        let flags = take_while(rest, |byte| b"-+ #0".contains(&byte));
        let width = take_number(rest);
        let precision = take_byte(rest, b'.').then(|| take_number(rest).unwrap_or(0));
        let lanes = take_byte(rest, b'v').then(|| take_number(rest).unwrap_or(0));
        let length = take_while(rest, |byte| b"hlzt".contains(&byte));
        let conversion = *rest.split_off_first()?;
        let bytes = match length {
            b"hh" => 1,
            b"h" => 2,
            b"" | b"hl" => 4,
            b"l" | b"ll" | b"z" | b"t" => 8,
            _ => return None,
        };
        Some(Self {
            flags,
            width,
            precision,
            lanes,
            bytes,
            conversion,
        })
    }

    fn append(&self, text: &mut Vec<u8>, argument: &PrintfArgument, data: &[u8]) -> Option<()> {
        if self.width.max(self.precision) > Some(MAX_FIELD) {
            return None;
        }
        let (bytes, lanes) = match *argument {
            PrintfArgument::String(ref strings) => {
                let string = until_nul(strings.get(little_endian(data) as usize)?);
                let limit = self.precision.map_or(usize::MAX, |limit| limit as usize);
                return (self.conversion == b's')
                    .then(|| self.pad(text, &string[..string.len().min(limit)]));
            }
            PrintfArgument::Integer { bytes, lanes } | PrintfArgument::Float { bytes, lanes } => {
                (usize::from(bytes), u32::from(lanes))
            }
        };
        // A vector of three may arrive with its fourth lane.
        let shown = self.lanes.unwrap_or(1);
        if !(shown == lanes || (shown, lanes) == (3, 4)) || !(1..=8).contains(&bytes) {
            return None;
        }
        for (index, lane) in data.chunks(bytes).take(shown as usize).enumerate() {
            if index > 0 {
                text.push(b',');
            }
            match argument {
                PrintfArgument::Float { .. } => self.float(text, little_endian(lane), bytes)?,
                _ => self.integer(text, little_endian(lane), bytes)?,
            }
        }
        Some(())
    }

    fn integer(&self, text: &mut Vec<u8>, value: u64, bytes: usize) -> Option<()> {
        // A vector's lanes are not promoted, so their own width counts.
        let bytes = self.lanes.map_or(bytes.min(self.bytes), |_| bytes);
        let unused = 64 - 8 * bytes;
        let value: c_longlong = match self.conversion {
            b'd' | b'i' => (value << unused) as i64 >> unused,
            b'o' | b'u' | b'x' | b'X' => (value << unused >> unused) as i64,
            b'c' => {
                self.pad(text, &[value as u8]);
                return Some(());
            }
            b'p' => {
                self.pad(text, format!("{value:#x}").as_bytes());
                return Some(());
            }
            _ => return None,
        };
        let format = self.c_format("ll");
        // SAFETY: the format has one integer conversion, of a `long long`.
        append_c(text, |to, room| unsafe {
            libc::snprintf(to, room, format.as_ptr(), value)
        })
    }

    fn float(&self, text: &mut Vec<u8>, bits: u64, bytes: usize) -> Option<()> {
        if !b"fFeEgGaA".contains(&self.conversion) {
            return None;
        }
        let value = match bytes {
            2 => f16::from_bits(bits as u16).to_f64(),
            4 => f64::from(f32::from_bits(bits as u32)),
            _ => f64::from_bits(bits),
        };
        let format = self.c_format("");
        // SAFETY: the format has one floating-point conversion, of a `double`.
        append_c(text, |to, room| unsafe {
            libc::snprintf(to, room, format.as_ptr(), value)
        })
    }

    /// This conversion for one lane, in C's terms.
    fn c_format(&self, length: &str) -> CString {
        let flags = self.flags.escape_ascii();
        let width = self.width.map_or(String::new(), |width| width.to_string());
        let precision = self.precision.map_or(String::new(), |n| format!(".{n}"));
        let conversion = char::from(self.conversion);
        CString::new(format!("%{flags}{width}{precision}{length}{conversion}")).unwrap_or_default()
    }

    fn pad(&self, text: &mut Vec<u8>, field: &[u8]) {
        let missing = (self.width.unwrap_or(0) as usize).saturating_sub(field.len());
        let (before, after) = match self.flags.contains(&b'-') {
            true => (0, missing),
            false => (missing, 0),
        };
        text.resize(text.len() + before, b' ');
        text.extend_from_slice(field);
        text.resize(text.len() + after, b' ');
    }
}

/// Appends what `print`, a call of `snprintf`, writes.
fn append_c(text: &mut Vec<u8>, print: impl Fn(*mut c_char, usize) -> c_int) -> Option<()> {
    let length = usize::try_from(print(std::ptr::null_mut(), 0)).ok()?;
    let start = text.len();
    text.resize(start + length + 1, 0);
    print(text[start..].as_mut_ptr().cast(), length + 1);
    text.pop();
    Some(())
}

fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn until_nul(mut bytes: &[u8]) -> &[u8] {
    take_while(&mut bytes, |byte| byte != 0)
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken
}

fn take_byte(rest: &mut &[u8], wanted: u8) -> bool {
    rest.first() == Some(&wanted) && rest.split_off_first().is_some()
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    take_while(rest, |byte| byte.is_ascii_digit())
        .iter()
        .map(|digit| u32::from(digit - b'0'))
        .reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Value = (PrintfArgument, Vec<u8>);

    fn integers(bytes: u8, values: &[i64]) -> Value {
        let lanes = values.len() as u8;
        let data = values
            .iter()
            .flat_map(|value| value.to_le_bytes().into_iter().take(bytes.into()));
        (PrintfArgument::Integer { bytes, lanes }, data.collect())
    }

    fn floats(values: &[f32]) -> Value {
        let lanes = values.len() as u8;
        let data = values.iter().flat_map(|value| value.to_le_bytes());
        (PrintfArgument::Float { bytes: 4, lanes }, data.collect())
    }

    fn string(text: &str) -> Value {
        let strings = vec![b"other".to_vec(), text.into()];
        (PrintfArgument::String(strings), vec![1, 0, 0, 0])
    }

    fn printed(format: impl Into<Vec<u8>>, values: &[Value]) -> String {
        let call = PrintfCall {
            format: format.into(),
            arguments: values.iter().map(|value| value.0.clone()).collect(),
        };
        let mut data = Vec::new();
        for (_, bytes) in values {
            data.extend(bytes);
            data.resize(data.len().next_multiple_of(4), 0);
        }
        assert_eq!(data.len(), arguments_size(&call));
        let mut text = Vec::new();
        append(&mut text, &call, &data);
        String::from_utf8_lossy(&text).into()
    }

    #[test]
    fn scalars_follow_their_length_modifiers() {
        let minus_one = [integers(4, &[-1])];
        assert_eq!(printed("%d%%", &minus_one), "-1%");
        assert_eq!(printed("%u", &minus_one), "4294967295");
        assert_eq!(printed("%#hhx", &minus_one), "0xff");
        assert_eq!(printed("%-7hu|", &minus_one), "65535  |");
        let big = [integers(8, &[-1 << 40])];
        assert_eq!(printed("%td", &big), "-1099511627776");
        assert_eq!(printed("%zX", &big), "FFFFFF0000000000");
        assert_eq!(printed("%p", &big), "0xffffff0000000000");
        assert_eq!(printed("%+08.2f", &[floats(&[1.5])]), "+0001.50");
        assert_eq!(printed("%3c", &[integers(4, &[65])]), "  A");
        assert_eq!(printed("%5.2s|", &[string("%nabc")]), "   %n|");
    }

    #[test]
    fn vectors_are_separated_by_commas() {
        let values = [integers(1, &[1, -2, 3]), floats(&[0.5, f32::INFINITY])];
        assert_eq!(printed("%v3hhd %.1v2hlf", &values), "1,-2,3 0.5,inf");
        let halves = (
            PrintfArgument::Float { bytes: 2, lanes: 2 },
            vec![0, 0x3c, 0, 0xc0],
        );
        assert_eq!(printed("%v2hg", &[halves]), "1,-2");
    }

    #[test]
    fn bad_conversions_are_shown_as_written() {
        let one = [integers(4, &[1])];
        for format in [
            "%n",
            "%s",
            "%f",
            "%v4d",
            "%hhhd",
            "%99999999999d",
            "%",
            "%.",
        ] {
            assert_eq!(printed(format, &one), format);
        }
        assert_eq!(printed("%d %d", &one), "1 %d");
    }

    #[test]
    fn any_format_gives_bounded_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = b"%%%%-+ #0129.vhlzt*$ndsfacpxm\0";
        let values = [integers(8, &[1]), floats(&[1.0, 2.0]), string("s")];
        for _ in 0..5000 {
            let format: Vec<u8> = (0..12).filter_map(|_| random.choice(*alphabet)).collect();
            let first = random.usize(..values.len());
            assert!(printed(format, &values[first..]).len() < 5 * MAX_FIELD as usize);
        }
    }
}
