//! What a program may use. Each uses only some features, so that the compiler's paths for simple
//! code run too.

use std::collections::BTreeSet;

use clap::ValueEnum;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Feature {
    /// Jumps into and out of any statement
    Gotos,
    /// State machines of `goto`, with several entries
    Machines,
    /// Pointers that are cast to other types
    Casts,
    /// Private and local accesses at any byte
    Misaligned,
    Unions,
    Vectors,
    StoredPointers,
    /// Pointers to the generic address space
    Generic,
    /// Up to six arrays in global and local memory
    ManyArrays,
    /// Division by zero, its overflow, long shifts, and conversions out of range
    Edges,
    Floats,
    Doubles,
    /// Correctly rounded division and roots of floats
    FloatDivision,
    /// Floats under `FP_CONTRACT OFF`
    ContractOff,
    SubGroups,
    Locks,
    /// Large: longer functions, on larger types
    Wide,
    /// Large: a tree of calls, too many to inline
    CallTree,
    /// Large: a long `switch`, `else if` chain or row of early returns
    Chains,
    /// Is compiled as two objects, and linked
    Linked,
    /// Reaches clast as SPIR-V
    Spirv,
    /// In SPIR-V, its variables are promoted to values, so that it has phis
    Promoted,
}

pub type Features = BTreeSet<Feature>;

impl Feature {
    /// The share of programs that have it.
    fn percent(self) -> u8 {
        match self {
            Self::Casts | Self::Unions | Self::Vectors | Self::Doubles => 65,
            Self::Gotos | Self::StoredPointers | Self::FloatDivision | Self::Promoted => 45,
            Self::Machines | Self::Edges | Self::Floats | Self::SubGroups => 30,
            Self::Generic | Self::ManyArrays | Self::ContractOff => 25,
            Self::Misaligned | Self::Locks | Self::Linked | Self::Spirv => 20,
            Self::CallTree => 2,
            Self::Wide | Self::Chains => 1,
        }
    }
}

/// The features that every program has, and those that none has.
#[derive(Clone, Default)]
pub struct Choice {
    pub with: Vec<Feature>,
    pub without: Vec<Feature>,
}

impl Choice {
    pub fn features(&self, rng: &mut Rng) -> Features {
        let drawn = |each: &Feature| rng.u8(..100) < each.percent() || self.with.contains(each);
        let all = Feature::value_variants().iter().copied();
        (all.filter(drawn))
            .filter(|each| !self.without.contains(each))
            .collect()
    }
}
