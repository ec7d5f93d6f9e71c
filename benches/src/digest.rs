//! A row's whole output in a form small enough to send between processes and compare.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

const BLOCKS: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub enum Digest {
    /// The row has no output, or checks it by itself.
    None,
    /// Outputs must be equal.
    Hash(u64),
    /// Outputs must be close. Each block of them gives a weighted sum and the sum of its magnitudes.
    Sums {
        blocks: Vec<[f64; 2]>,
        tolerance: f64,
    },
    /// An output is infinite or not a number, which none should be.
    NotFinite,
}

impl Digest {
    pub fn exact<T: Hash>(values: &[T]) -> Self {
        let mut hasher = DefaultHasher::new();
        values.hash(&mut hasher);
        Self::Hash(hasher.finish())
    }

    /// `tolerance` is relative to the magnitudes in a block.
    pub fn close<T: Copy + Into<f64>>(values: &[T], tolerance: f64) -> Self {
        let sums = |block: &[T]| {
            // Weights make the order count.
            let terms = block
                .iter()
                .zip((1..=7).cycle())
                .map(|(&value, weight)| value.into() * f64::from(weight));
            terms.fold([0.0; 2], |[sum, size], term| {
                [sum + term, size + term.abs()]
            })
        };
        let blocks: Vec<_> = values
            .chunks(values.len().div_ceil(BLOCKS))
            .map(sums)
            .collect();
        match blocks.iter().all(|[_, size]| size.is_finite()) {
            true => Self::Sums { blocks, tolerance },
            false => Self::NotFinite,
        }
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Hash(a), Self::Hash(b)) => a == b,
            (Self::Sums { blocks, tolerance }, Self::Sums { blocks: others, .. }) => {
                let is_close = |(a, b): (&[f64; 2], &[f64; 2])| {
                    (a[0] - b[0]).abs() <= tolerance * a[1].min(b[1])
                };
                blocks.len() == others.len() && blocks.iter().zip(others).all(is_close)
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_agrees_and_faults_do_not() {
        let right: Vec<f32> = (0..4096).map(|i| (i as f32).sin()).collect();
        let agrees = |change: fn(&mut [f32])| {
            let mut values = right.clone();
            change(&mut values);
            Digest::close(&right, 1e-5).agrees_with(&Digest::close(&values, 1e-5))
        };
        assert!(agrees(|values| values
            .iter_mut()
            .for_each(|value| *value = value.next_up())));
        assert!(!agrees(|values| values[4095] = 0.0));
        assert!(!agrees(|values| values.swap(100, 101)));
        assert!(!agrees(|values| values[7] = f32::NAN));
    }
}
