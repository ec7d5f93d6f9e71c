//! How Vulkan drivers differ in ways that no query tells. This is the only place that names a driver.
//!
//! A quirk is one row of the table below: its symptom, its [`Kind`], its name, and a pattern for the
//! drivers that have it. The library and the compiler read it as `target.quirks.NAME`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use Family::*;

macro_rules! quirks {
    ($($(#[doc = $symptom:literal])+ $kind:ident $name:ident: $drivers:pat,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct Quirks {
            $($(#[doc = $symptom])+ pub $name: bool,)*
        }

        const TABLE: &[Row] = &[$(Row {
            name: stringify!($name),
            kind: Kind::$kind,
            applies: |Driver(family, major, minor)| matches!((family, major, minor), $drivers),
            flag: |quirks| &mut quirks.$name,
        }),*];
    };
}

// A pattern is (family, major version, minor version).
quirks! {
    /// A loop silently ends after 65,535 rounds.
    Defect ends_long_loops: (Lavapipe, ..25, _),
    /// Denormal doubles are flushed, unless `DenormPreserve` can be asked for.
    Defect flushes_double_denormals: (Lavapipe, 26.., _),

    /// A load whose address is the same for all work-items runs even in a branch that none of them
    /// takes, so `p ? *p : 0` crashes.
    Fault speculates_uniform_loads: (Lavapipe, 25, 1..) | (Lavapipe, 26.., _),
    /// For floats and doubles, `NMin` and `NMax` compare denormals as zeros but return them
    /// unflushed, so that the wrong one may come back.
    Fault min_max_leak_denormals: (Lavapipe, 26.., _),
    /// Where an operand of `FDiv` is the constant +0, `x / 0` is undefined and `0 / x` is always +0.
    Fault folds_division_with_zero: (Lavapipe, ..),
    /// Work-items that took different branches may not meet again until a sub-group function obliges
    /// them to. In a ticket lock, those that poll can then starve the one that they wait for.
    Fault reconverges_lazily: (Nvidia, ..),
    /// A negation that is read as a `char` or a `short` does not wrap, so that `(char)-x` is 128 where
    /// `x` is -128.
    Fault widens_narrow_negations: (Nvidia, ..),
    /// A `char` or a `short` that is widened to a `uint`, and then made a float, keeps its sign.
    Fault converts_widened_integers_as_signed: (Nvidia, ..),
    /// The minimum or maximum of two `short`s shares one instruction with their comparison, which
    /// then tells of the registers' upper halves. So `1 / max(x, 1)` can be wrong.
    Fault miscompares_beside_narrow_extremes: (Nvidia, ..),
    /// Where the constant -0.0 comes out of a branch, and a +0.0 is computed from it, it can turn
    /// into +0.0 itself.
    Fault loses_negative_zeros: (Nvidia, ..),
    /// The compiler can crash where a vector that is aligned to less than its size is loaded from a
    /// buffer, and stored in a private array.
    Fault crashes_on_misaligned_vectors: (Nvidia, ..),
    /// A load that is aligned to 32 bytes can become an instruction that the GPU lacks, and the kernel
    /// then never ends.
    Fault hangs_on_wide_loads: (Nvidia, ..),
    /// Arithmetic on `char`s and `short`s is packed into parts of registers, and can then read the wrong
    /// part, or a register that nothing wrote.
    Fault mixes_up_narrow_integers: (Nvidia, ..),
    /// A swap of a `short`'s two bytes can be left out. What uses its result then reads an unrelated
    /// register.
    Fault drops_swaps_of_shorts: (Nvidia, ..),
    /// In a kernel that divides 64-bit integers, `a[flag ? 1 : 0] = s` can store the struct `s` in the
    /// other element of a private array.
    Fault swaps_chosen_elements: (Nvidia, ..),
    /// A conversion and the one back are both dropped, so that `(int)(float)i` does not round.
    Fault cancels_conversions: (Anv | Dozen | Honeykrisp | Lavapipe | Nvk | PanVk | Radv | Turnip | V3dv, ..),
    /// Linear filtering of `CL_UNORM_INT8` works in 8 bits and can be off by more than one step.
    Fault filters_bytes_coarsely: (Lavapipe, ..),
    /// Linear filtering of sRGB and of `CL_UNORM_INT_101010` loses their low bits, and that of
    /// `CL_SNORM_INT8` takes -128 for less than -1.
    Fault filters_rare_formats_coarsely: (Nvidia, ..),
    /// The weights of linear filtering are not rounded, so the error of normalizing a texel's centre
    /// lets its neighbours in.
    Fault filters_with_unrounded_weights: (Lavapipe, ..),
    /// A channel of 5 or 6 bits is widened to 8 before it becomes a float, which moves it by up to 0.003.
    Fault widens_narrow_channels: (Nvidia | Nvk, ..),
    /// The driver's OpenGL crashes at exit if it still has memory of Vulkan's, even in a display that
    /// was terminated.
    Fault crashes_on_leftover_imports: (Nvidia, ..),
    /// An image larger than the largest allocation is accepted, but offsets into it overflow.
    Fault overflows_in_large_images: (Lavapipe, ..),
    /// A sub-group's barrier acts as the work-group's, so that the rest of the kernel is lost to a
    /// sub-group that meets more of them than another. Sub-groups run in step, so a fence will do.
    Fault widens_sub_group_barriers: (Lavapipe, ..),
    /// Private arrays of some tens of KiB fail to compile, or take seconds and then crash.
    Fault fails_on_much_private_memory: (Anv | Lavapipe, ..),
    /// The compiler crashes on a sub-group's logical xor of a value that all work-items share.
    Fault crashes_on_logical_xor_groups: (Nvk | Turnip, ..),
    /// The compiler crashes on `(x << n) + y` in 64 bits, where `x` is made from a float or a double
    /// that all work-items share.
    Fault crashes_on_shifted_doubles: (Nvk, ..),
    /// The driver ends the process if a kernel has a barrier, and its branches nest too deeply for
    /// all of a work-group to run at once.
    Fault exits_on_deep_branches: (Turnip, ..),
    /// Buffers may have addresses in the upper half, where the host can map no shared virtual memory.
    Fault has_unmappable_addresses: (Radv, ..),

    /// Compile time grows much faster than the code, so that calls must be shared early.
    Cost slow_on_large_kernels: (Lavapipe, ..),
    /// Tens of thousands of instructions without a branch take minutes to compile.
    Cost slow_on_long_code: (PanVk | V3dv, ..),
    /// A sub-group's reduction becomes some twenty blocks, and holds twelve registers through all of
    /// a loop that it is in. A kernel with several spills, and takes minutes to compile.
    Cost slow_on_reductions: (PanVk, ..),
    /// Registers are allocated anew after each value that is spilled, in a time that grows with the
    /// square of the code. A large kernel that runs out of them goes through that hundreds of times.
    Cost slow_to_spill: (PanVk, ..),
    /// A loop of thousands of blocks takes many minutes and gigabytes to compile if hundreds of variables
    /// live through it.
    Cost slow_on_crowded_loops: (Nvidia, ..),
    /// A large work-group leaves each work-item a half or a quarter of the registers. Code that runs
    /// out of them is slow, and on Intel takes minutes to compile.
    Cost spills_in_large_groups: (Anv | Dozen | Honeykrisp | Nvidia | Nvk | PanVk | Radv | Turnip | V3dv, ..),
    /// Each component of an access becomes a branch for each work-item, so that long runs of
    /// accesses compile much sooner as loops.
    Cost slow_on_runs_of_accesses: (Lavapipe, ..),
    /// Unrolling a loop costs much compile time and gains little speed.
    Cost slow_on_unrolled_loops: (Lavapipe, ..),
    /// A pipeline's machine code is made at its first dispatch, and counts towards that one's time.
    Cost compiles_at_dispatch: (Lavapipe, ..),
    /// A hint to unroll is followed at any cost, and each round of a loop with several exits then
    /// takes a branch of its own. Short loops are unrolled unasked.
    Cost unrolls_at_any_cost: (Anv | Honeykrisp | Nvk | PanVk | Radv | Turnip | V3dv, ..),
    /// The sub-group size that it states is its largest. Where it offers half of that, Intel's
    /// work-items get twice the registers, and AMD's instructions take one pass instead of two.
    Cost slow_at_stated_sub_group_size: (Anv | Radv, ..),
    /// Each queue adds 10 to 20 ms to making a device, so that it gets only those that it is likely
    /// to need. Copies on a compute queue run beside kernels, as those on a transfer queue do.
    Cost slow_to_make_queues: (Nvidia, ..),
    /// Only memory that is dedicated to one buffer or image has large pages. Scattered accesses to
    /// other memory take up to three times as long.
    Cost slow_without_dedicated_memory: (Nvidia, ..),
    /// A copy between buffers runs on an engine of its own. That takes microseconds to start after a
    /// kernel, and on a GPU for data centres it has a fifth of a compute shader's speed.
    Cost slow_at_copying_buffers: (Nvidia, ..),
    /// On a GPU for data centres, which has few units for graphics, the driver's OpenGL takes twenty
    /// times as long to copy a texture as a compute shader does.
    Cost slow_at_copying_textures: (Nvidia, ..),

    /// GLSL's `Fma` rounds once, so that `VK_KHR_shader_fma` is not needed.
    Virtue fuses_fma: (Nvidia | Honeykrisp, ..) | (Lavapipe, 26.., _),
    /// The execution modes for special values and denormals cover functions such as `NMin` and
    /// `Floor` too.
    Virtue applies_float_modes_everywhere: (Nvidia | Lavapipe, ..),
    /// In a work-group of any shape, every sub-group but the last is full.
    Virtue fills_sub_groups_unasked: (Nvidia | Lavapipe, ..),
    /// For floats and doubles, `FDiv` and `Sqrt` round correctly over the whole range.
    Virtue divides_exactly: (Lavapipe, ..),
    /// For floats, `Sqrt` and `Exp2` are within 2.5 ULP over the whole range, and they and `Log2`
    /// give IEEE's results for zeros, infinities and NaNs.
    Virtue approximates_finely: (Nvidia, ..),
    /// Memory that is freed keeps its contents for a mapping that `mseal` has made permanent, so
    /// that a map can return the device's memory and still outlive the device.
    Virtue keeps_sealed_memory: (Anv | Honeykrisp | Nvk | PanVk | Radv | Turnip | V3dv, ..),
    /// Buffers that are bound to one allocation have their addresses as far apart as their offsets,
    /// so that several can stand for one that is larger than `maxBufferSize`.
    Virtue addresses_memory_flatly: (Anv | Nvk | Radv, ..),
    /// An allocation can be larger than `maxMemoryAllocationSize`.
    Virtue allocates_more_than_promised: (Nvidia | Nvk | Radv, ..),
    /// Denormals are kept without `DenormPreserve`.
    Virtue keeps_denormals_unasked: (Lavapipe, 25, _),
    /// Halves keep their denormals without `DenormPreserve`. Asking for it would make floats keep
    /// theirs in some instructions too, so that a `half` would change the rest of a kernel.
    Virtue keeps_half_denormals_unasked: (Nvidia, ..),
    /// Results round to even without `RoundingModeRTE`. Asking for it would also select a slow,
    /// exact float division.
    Virtue rounds_to_even_unasked: (Nvidia, ..),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Mesa's, for Intel.
    Anv,
    /// Mesa's, on Direct3D 12.
    Dozen,
    /// Mesa's, for Apple.
    Honeykrisp,
    /// Mesa's, on the CPU.
    Lavapipe,
    /// NVIDIA's own.
    Nvidia,
    /// Mesa's, for NVIDIA.
    Nvk,
    /// Mesa's, for Mali.
    PanVk,
    /// Mesa's, for AMD.
    Radv,
    /// Mesa's, for Adreno.
    Turnip,
    /// Mesa's, for the Raspberry Pi.
    V3dv,
    Other,
}

/// A Vulkan driver, with its major and minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Driver(pub Family, pub u32, pub u32);

impl Driver {
    /// Takes the version from Vulkan's `driverInfo`, such as "Mesa 25.0.7-2", since older releases of
    /// lavapipe state it nowhere else. A driver that states none counts as the newest.
    pub fn new(family: Family, info: &str) -> Self {
        let mut numbers = info
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok());
        let mut next = || numbers.next().unwrap_or(u32::MAX);
        Self(family, next(), next())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Gives wrong results, and clast can only warn.
    Defect,
    /// Gives wrong results or a crash, and clast works around it. The work-around must be right on
    /// lavapipe too, where tests force it.
    Fault,
    /// Costs time. Results are right with the flag on or off.
    Cost,
    /// Is better than Vulkan promises. Results are right with the flag off.
    Virtue,
}

impl Kind {
    fn plural(self) -> &'static str {
        match self {
            Self::Defect => "defects",
            Self::Fault => "faults",
            Self::Cost => "costs",
            Self::Virtue => "virtues",
        }
    }
}

struct Row {
    name: &'static str,
    kind: Kind,
    applies: fn(Driver) -> bool,
    flag: fn(&mut Quirks) -> &mut bool,
}

impl Quirks {
    pub fn of(driver: Driver) -> Self {
        let mut quirks = Self::default();
        for row in TABLE {
            *(row.flag)(&mut quirks) = (row.applies)(driver);
        }
        quirks
    }

    pub fn without(mut self, kind: Kind) -> Self {
        for row in TABLE.iter().filter(|row| row.kind == kind) {
            *(row.flag)(&mut self) = false;
        }
        self
    }

    pub fn with(mut self, forced: &Forced) -> Self {
        for &(row, is_on) in &forced.0 {
            *(TABLE[row].flag)(&mut self) = is_on;
        }
        self
    }
}

/// The names of those that are on.
impl fmt::Display for Quirks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = TABLE.iter().filter(|row| *(row.flag)(&mut { *self }));
        let names: Vec<_> = rows.map(|row| row.name).collect();
        formatter.write_str(&names.join(","))
    }
}

/// Quirks that a test forces on or off, as in `+faults,-costs,+slow_on_large_kernels`. A word names a
/// quirk or, in the plural, all of a [`Kind`]. Later words win.
#[derive(Clone, Debug, Default)]
pub struct Forced(Vec<(usize, bool)>);

#[derive(Debug, thiserror::Error)]
#[error("no quirk is called {0:?}")]
pub struct UnknownQuirk(String);

impl FromStr for Forced {
    type Err = UnknownQuirk;

    fn from_str(text: &str) -> Result<Self, UnknownQuirk> {
        let mut forced = Vec::new();
        for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
            let name = word.strip_prefix(['+', '-']).unwrap_or(word);
            let before = forced.len();
            for (index, row) in TABLE.iter().enumerate() {
                if row.name == name || row.kind.plural() == name {
                    forced.push((index, !word.starts_with('-')));
                }
            }
            if forced.len() == before {
                return Err(UnknownQuirk(name.to_owned()));
            }
        }
        Ok(Self(forced))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quirk_follows_the_version_in_the_drivers_text() {
        let lavapipe = |info| Quirks::of(Driver::new(Lavapipe, info));
        assert!(lavapipe("Mesa 22.3.6 (LLVM 15.0.6)").ends_long_loops);
        assert!(!lavapipe("Mesa 25.0.7-2~bpo12+1 (LLVM 15.0.6)").speculates_uniform_loads);
        assert!(lavapipe("Mesa 25.1.0-devel").speculates_uniform_loads);
        assert!(lavapipe("Mesa 26.0.1").speculates_uniform_loads);
        assert_eq!(lavapipe(""), lavapipe("Mesa 99.0"));
        assert_eq!(Quirks::of(Driver::new(Other, "25.1")), Quirks::default());
    }

    #[test]
    fn each_quirk_can_be_forced_on_and_off() {
        let force = |text: &str| Quirks::default().with(&text.parse().unwrap());
        for Row { name, kind, .. } in TABLE {
            assert_eq!(force(&format!("+{name}")).to_string(), *name);
            let mut others = force(&format!("{}, -{name}", kind.plural()));
            for row in TABLE {
                let expected = row.kind == *kind && row.name != *name;
                assert_eq!(*(row.flag)(&mut others), expected, "{}", row.name);
            }
        }
        let error = "+faults,-fuses".parse::<Forced>().unwrap_err();
        assert_eq!(error.to_string(), "no quirk is called \"fuses\"");
    }
}
