//! What the compiler needs to know about a device. A shader uses only what is set here, and the
//! driver enables all of that on the Vulkan device.
//!
//! Every device has Vulkan 1.2 with buffer device addresses, scalar block layout, and 8-, 16- and
//! 64-bit integers in arithmetic and in buffers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub max_push_constant_bytes: u32,
    pub half: Option<FloatSupport>,
    pub single: FloatSupport,
    pub double: Option<FloatSupport>,
    /// `vulkanMemoryModel` with `vulkanMemoryModelDeviceScope`.
    pub memory_model: bool,
    /// `workgroupMemoryExplicitLayout` with its scalar layout and 8- and 16-bit access.
    pub explicit_local_layout: bool,
    /// `shaderMaximalReconvergence`.
    pub maximal_reconvergence: bool,
    /// Sampled images, and storage images that are read and written without a declared format.
    pub images: bool,
    /// 64-bit atomics in buffers and in work-group memory.
    pub int64_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd` with `shaderSharedFloat32AtomicAdd`.
    pub float_atomic_add: bool,
    /// `shaderIntegerDotProduct`.
    pub integer_dot_product: bool,
    /// `shaderSubgroupClock`.
    pub sub_group_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// The fixed sub-group size, where compute shaders have the basic, vote, arithmetic, ballot,
    /// shuffle, relative shuffle and clustered operations, on extended types too.
    pub sub_group_size: Option<u32>,
    /// The driver runs a load whose address is the same for all work-items even in a branch that
    /// none of them takes, so `p ? *p : 0` crashes. lavapipe 26 does, and 25.0 does not.
    pub speculates_uniform_loads: bool,
    /// The driver's compile time grows much faster than the code, so loops are best left rolled.
    pub compiles_slowly: bool,
    /// Linear filtering of `CL_UNORM_INT8` works in 8 bits and can be off by more than one step.
    /// For other types the weights are not rounded, so the error of normalizing a texel's centre
    /// lets its neighbours in.
    pub filters_inexactly: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatSupport {
    /// `Fma` rounds once.
    pub fused_fma: bool,
    /// `FDiv` and `Sqrt` round correctly over the whole range.
    pub exact_divide_sqrt: bool,
    /// `Sqrt` and `Exp2` are within 2.5 ULP over the whole range, and they and `Log2` give IEEE's
    /// results for zeros, infinities and NaNs.
    pub fine_approximations: bool,
    /// The `DenormPreserve` execution mode may be set for this width alone.
    pub denorm_preserve: bool,
    /// Denormals are kept even without that mode.
    pub denormals_by_default: bool,
    /// The `SignedZeroInfNanPreserve` execution mode may be set.
    pub special_value_preserve: bool,
    /// The `RoundingModeRTE` execution mode may be set.
    pub round_to_even: bool,
    /// `NMin` and `NMax` compare denormals as zeros but return them unflushed, so that the wrong
    /// one may come back.
    pub min_max_leak_denormals: bool,
}

impl FloatSupport {
    pub fn keeps_denormals(self) -> bool {
        self.denorm_preserve || self.denormals_by_default
    }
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

    /// A device with every optional feature.
    pub fn full() -> Self {
        let float = FloatSupport {
            fused_fma: true,
            exact_divide_sqrt: false,
            fine_approximations: true,
            denorm_preserve: false,
            denormals_by_default: false,
            special_value_preserve: true,
            round_to_even: true,
            min_max_leak_denormals: false,
        };
        Self {
            max_push_constant_bytes: 256,
            half: Some(float),
            single: float,
            double: Some(float),
            memory_model: true,
            explicit_local_layout: true,
            maximal_reconvergence: true,
            images: true,
            int64_atomics: true,
            float_atomic_add: true,
            integer_dot_product: true,
            sub_group_clock: true,
            device_clock: true,
            sub_group_size: Some(32),
            speculates_uniform_loads: false,
            compiles_slowly: false,
            filters_inexactly: false,
        }
    }

    /// A device with no optional feature.
    pub fn minimal() -> Self {
        Self {
            max_push_constant_bytes: 128,
            half: None,
            single: FloatSupport {
                fused_fma: false,
                exact_divide_sqrt: false,
                fine_approximations: false,
                denorm_preserve: false,
                denormals_by_default: false,
                special_value_preserve: false,
                round_to_even: false,
                min_max_leak_denormals: false,
            },
            double: None,
            memory_model: false,
            explicit_local_layout: false,
            maximal_reconvergence: false,
            images: false,
            int64_atomics: false,
            float_atomic_add: false,
            integer_dot_product: false,
            sub_group_clock: false,
            device_clock: false,
            sub_group_size: None,
            speculates_uniform_loads: false,
            compiles_slowly: false,
            filters_inexactly: false,
        }
    }
}
