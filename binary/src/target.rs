//! What the compiler needs to know about a device. A shader uses only what is set here, and the
//! driver enables all of that on the Vulkan device.
//!
//! Every device has Vulkan 1.2 with buffer device addresses and scalar block layout.

use serde::{Deserialize, Serialize};

use crate::quirks::Quirks;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub profile: Profile,
    pub max_push_constant_bytes: u32,
    pub int8: Narrow,
    /// Buffers can hold halves only if they can hold 16-bit integers.
    pub int16: Narrow,
    /// `None` too where 16-bit integers are absent.
    pub half: Option<FloatSupport>,
    pub single: FloatSupport,
    pub double: Option<FloatSupport>,
    /// The widths of float that a shader must give the same `DenormPreserve` mode.
    pub denormal_ties: Ties,
    /// The same for `RoundingModeRTE`.
    pub rounding_ties: Ties,
    /// `shaderFloatControls2`.
    pub float_controls2: bool,
    /// `vulkanMemoryModel` with `vulkanMemoryModelDeviceScope`.
    pub memory_model: bool,
    /// `workgroupMemoryExplicitLayout` with its scalar layout and 8- and 16-bit access.
    pub explicit_local_layout: bool,
    /// The most local memory that a work-group may have.
    pub local_memory_bytes: u32,
    /// `shaderMaximalReconvergence`.
    pub maximal_reconvergence: bool,
    /// Sampled images.
    pub images: bool,
    /// Samplers filter linearly, floats too. Otherwise kernels interpolate between texels themselves.
    pub filtering: bool,
    /// Storage images are written without a declared format. Otherwise kernels write to buffers.
    pub storage_images: bool,
    /// Storage images are read without one too.
    pub read_write_images: bool,
    /// `shaderInt64`. Without it, the compiler works on pairs of words.
    pub int64: bool,
    /// `shaderBufferInt64Atomics`.
    pub int64_atomics: bool,
    /// `shaderSharedInt64Atomics`. Without it, those on local memory take a lock.
    pub local_int64_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd` with `shaderSharedFloat32AtomicAdd`.
    pub float_atomic_add: bool,
    /// `shaderIntegerDotProduct`.
    pub integer_dot_product: bool,
    /// `shaderSubgroupClock`.
    pub sub_group_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// The sub-group size of a kernel that requires none. `None` unless compute shaders have the
    /// basic, vote, arithmetic, ballot, shuffle, relative shuffle and clustered operations, on
    /// extended types too.
    pub sub_group_size: Option<u32>,
    /// The other sizes that a pipeline can ask Vulkan for. Each is a power of two, and so one bit
    /// here.
    pub other_sub_group_sizes: u32,
    /// What to add to a pointer, as the application knows it, to get the device's address. The two
    /// can differ since shared virtual memory needs pointers that the host can map.
    pub address_bias: u64,
    /// What no query tells about the driver.
    pub quirks: Quirks,
}

/// Which of OpenCL's two sets of minimums a device meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Profile {
    Embedded,
    Full,
}

/// The widths of float that share a mode in the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ties {
    None,
    HalfAndDouble,
    All,
}

impl Ties {
    /// The widths that share the mode of `bits`, which is one of them.
    pub fn of(self, bits: u32) -> impl Iterator<Item = u32> {
        [16, 32, 64].into_iter().filter(move |&other| match self {
            Self::None => other == bits,
            Self::HalfAndDouble => (other == 32) == (bits == 32),
            Self::All => true,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatSupport {
    /// The `DenormPreserve` execution mode may be set.
    pub denorm_preserve: bool,
    /// The `SignedZeroInfNanPreserve` execution mode may be set.
    pub special_value_preserve: bool,
    /// The `RoundingModeRTE` execution mode may be set.
    pub round_to_even: bool,
    /// `VK_KHR_shader_fma` has this width.
    pub fma: bool,
}

/// How far a device has integers of 8 or of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Narrow {
    Absent,
    /// In arithmetic, and in private and local memory.
    InArithmetic,
    /// In buffers too.
    InBuffers,
}

impl Target {
    /// For floats of 16, 32 or 64 bits, if the device has them.
    pub fn float(&self, bits: u32) -> Option<FloatSupport> {
        match bits {
            16 => self.half,
            32 => Some(self.single),
            _ => self.double,
        }
    }

    /// For scalars of any width.
    pub fn narrow(&self, bits: u32) -> Narrow {
        match bits {
            8 => self.int8,
            16 => self.int16,
            _ => Narrow::InBuffers,
        }
    }

    /// Whether the device has floats of this width, and a multiply-add that rounds them once.
    pub fn fuses(&self, bits: u32) -> bool {
        (self.float(bits)).is_some_and(|float| float.fma || self.quirks.fuses_fma)
    }

    /// The sub-group sizes that a kernel can require, the smallest first. Code for Intel's GPUs
    /// requires 8, 16 or 32 without asking the device, so larger sub-groups are divided to offer
    /// those.
    pub fn sub_group_sizes(&self) -> impl Iterator<Item = u32> {
        (0..8).map(|bit| 1 << bit).filter(|&size| {
            let whole = self.vulkan_sub_group_size(Some(size));
            whole.is_some_and(|whole| whole == size || (8..=32).contains(&size))
        })
    }

    /// The size that Vulkan is to use for a kernel: the smallest that holds what it requires.
    pub fn vulkan_sub_group_size(&self, required: Option<u32>) -> Option<u32> {
        let usual = self.sub_group_size?;
        let holding = (usual | self.other_sub_group_sizes) & !(required.unwrap_or(usual) - 1);
        (holding != 0).then(|| 1 << holding.trailing_zeros())
    }

    pub fn keeps_denormals(&self, bits: u32) -> bool {
        let unasked = self.quirks.keeps_denormals_unasked;
        (self.float(bits)).is_some_and(|float| float.denorm_preserve || unasked)
    }

    /// A device with every optional feature.
    pub fn full() -> Self {
        let float = FloatSupport {
            denorm_preserve: false,
            special_value_preserve: true,
            round_to_even: true,
            fma: false,
        };
        Self {
            profile: Profile::Full,
            max_push_constant_bytes: 256,
            int8: Narrow::InBuffers,
            int16: Narrow::InBuffers,
            half: Some(float),
            single: float,
            double: Some(float),
            denormal_ties: Ties::None,
            rounding_ties: Ties::None,
            float_controls2: true,
            memory_model: true,
            explicit_local_layout: true,
            local_memory_bytes: 48 << 10,
            maximal_reconvergence: true,
            images: true,
            filtering: true,
            storage_images: true,
            read_write_images: true,
            int64: true,
            int64_atomics: true,
            local_int64_atomics: true,
            float_atomic_add: true,
            integer_dot_product: true,
            sub_group_clock: true,
            device_clock: true,
            sub_group_size: Some(32),
            other_sub_group_sizes: 8 + 16,
            address_bias: 0,
            quirks: Quirks {
                fuses_fma: true,
                fills_sub_groups_unasked: true,
                applies_float_modes_everywhere: true,
                approximates_finely: true,
                ..Quirks::default()
            },
        }
    }

    /// A device with no optional feature.
    pub fn minimal() -> Self {
        Self {
            profile: Profile::Embedded,
            max_push_constant_bytes: 128,
            int8: Narrow::Absent,
            int16: Narrow::Absent,
            half: None,
            single: FloatSupport {
                denorm_preserve: false,
                special_value_preserve: false,
                round_to_even: false,
                fma: false,
            },
            double: None,
            denormal_ties: Ties::None,
            rounding_ties: Ties::None,
            float_controls2: false,
            memory_model: false,
            explicit_local_layout: false,
            local_memory_bytes: 16 << 10,
            maximal_reconvergence: false,
            images: false,
            filtering: false,
            storage_images: false,
            read_write_images: false,
            int64: false,
            int64_atomics: false,
            local_int64_atomics: false,
            float_atomic_add: false,
            integer_dot_product: false,
            sub_group_clock: false,
            device_clock: false,
            sub_group_size: None,
            other_sub_group_sizes: 0,
            address_bias: 0,
            quirks: Quirks::default(),
        }
    }
}
