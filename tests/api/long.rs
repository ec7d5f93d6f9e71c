//! The operations of `long` on its edges. A device without 64-bit integers, as under
//! `CLAST_MINIMAL=1`, works on pairs of words, whose carries and shifts have edges of their own.

use clast_harness::*;

/// An expression of the `ulong` values `a` and `b`, or of the same as `long`, `x` and `y`.
type Case = (&'static str, fn(u64, u64) -> u64);

#[rustfmt::skip]
const INTEGERS: &[Case] = &[
    ("a + b", u64::wrapping_add),
    ("a - b", u64::wrapping_sub),
    ("a * b", u64::wrapping_mul),
    ("-a ^ (~b & a) | b >> 60", |a, b| a.wrapping_neg() ^ (!b & a) | b >> 60),
    ("b ? a / b : 0", |a, b| a.checked_div(b).unwrap_or(0)),
    ("b ? a % b : 0", |a, b| a.checked_rem(b).unwrap_or(0)),
    ("y && y != -1 ? x / y : 0", |a, b| if b == !0 { 0 } else { (a as i64).checked_div(b as i64).unwrap_or(0) as u64 }),
    ("y && y != -1 ? x % y : 0", |a, b| (a as i64).checked_rem(b as i64).unwrap_or(0) as u64),
    ("a / 1000000007 + x / -10", |a, _| (a / 1000000007).wrapping_add((a as i64 / -10) as u64)),
    ("mul_hi(a, b)", |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64),
    ("mul_hi(x, y)", |a, b| ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64),
    ("a << b", |a, b| a << (b & 63)),
    ("a >> b", |a, b| a >> (b & 63)),
    ("x >> b", |a, b| (a as i64 >> (b & 63)) as u64),
    ("a << 1 ^ b << 32 ^ a << 47", |a, b| a << 1 ^ b << 32 ^ a << 47),
    ("x >> 5 ^ y >> 32 ^ x >> 63", |a, b| (a as i64 >> 5 ^ b as i64 >> 32 ^ a as i64 >> 63) as u64),
    ("rotate(a, b)", |a, b| a.rotate_left(b as u32)),
    ("rotate(a, 41UL)", |a, _| a.rotate_left(41)),
    ("(a < b) + 2 * (a == b) + 4 * (x >= y)", |a, b| u64::from(a < b) + 2 * u64::from(a == b) + 4 * u64::from(a as i64 >= b as i64)),
    ("min(a, b) - max(x, y)", |a, b| a.min(b).wrapping_sub((a as i64).max(b as i64) as u64)),
    ("max(a, b) - min(x, y)", |a, b| a.max(b).wrapping_sub((a as i64).min(b as i64) as u64)),
    ("abs(x)", |a, _| (a as i64).unsigned_abs()),
    ("(long)(char)a + (ushort)b + (int)b", |a, b| (i64::from(a as i8) + i64::from(b as u16) + i64::from(b as i32)) as u64),
    ("clz(a) * 64 + popcount(b)", |a, b| (a.leading_zeros() * 64 + b.count_ones()).into()),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_uint((float)x)", |a, _| (a as i64 as f32).to_bits().into()),
    ("(ulong)((float)(a & ~(1UL << 62)))", |a, _| (a & !(1 << 62)) as f32 as u64),
    ("(long)((float)x * 0.25f)", |a, _| (a as i64 as f32 * 0.25) as i64 as u64),
];

#[rustfmt::skip]
const DOUBLES: &[Case] = &[
    ("as_ulong((double)a)", |a, _| (a as f64).to_bits()),
    ("as_ulong((double)x)", |a, _| (a as i64 as f64).to_bits()),
    ("(ulong)((double)(a & ~(1UL << 62)))", |a, _| (a & !(1 << 62)) as f64 as u64),
    ("(long)((double)x * 0.25)", |a, _| (a as i64 as f64 * 0.25) as i64 as u64),
];

/// Values next to a word's ends and to where a float rounds, their negations, and random ones.
fn edges() -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(1);
    let powers = [0, 5, 24, 31, 32, 33, 53, 63].map(|bit| 1_u64 << bit);
    let near = powers
        .into_iter()
        .flat_map(|each| [each - 1, each, each + 1]);
    let ties = [1 << 63 | 1 << 39, 1 << 63 | 1 << 39 | 1, 3 << 39 | 1 << 63];
    let scattered = (0..16).map(|_| random.u64(..) >> random.u32(..64));
    let all = near.chain(ties).chain(scattered);
    all.flat_map(|each| [each, each.wrapping_neg()]).collect()
}

fn check(cl: &Cl, cases: &[Case]) {
    let (edges, count) = (edges(), cases.len());
    let stores: String = (cases.iter().map(|case| format!("*out++ = {};\n", case.0))).collect();
    let source = format!(
        "kernel void f(global const ulong *in, global ulong *out) {{
            ulong a = in[get_global_id(1)], b = in[get_global_id(0)];
            long x = a, y = b;
            out += (get_global_id(1) * get_global_size(0) + get_global_id(0)) * {count};
            {stores}
        }}"
    );
    let out = cl.buffer(&vec![0_u64; edges.len().pow(2) * count]);
    let kernel = cl.kernel(&source, "f");
    cl.launch(kernel, &[&cl.buffer(&edges), &out], &[edges.len(); 2]);
    let mut results = cl.read::<u64>(out).into_iter();
    for &a in &edges {
        for &b in &edges {
            for (text, expected) in cases {
                let expected = Some(expected(a, b));
                assert_eq!(results.next(), expected, "{text} of {a:#x} and {b:#x}");
            }
        }
    }
}

#[test]
fn operations_on_long_are_exact_at_the_edges() {
    run(|cl| check(cl, INTEGERS));
}

#[test]
fn conversions_between_long_and_double_round_once() {
    run(|cl| {
        cl.require("cl_khr_fp64");
        check(cl, DOUBLES);
    });
}
