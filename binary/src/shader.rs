//! One kernel compiled for one device, and how to pass it its arguments. Only caches store a
//! [`Shader`], so it may change freely.

use serde::{Deserialize, Serialize};

use crate::check::Checks;
use crate::signature::Access;

/// The name of every shader's entry point.
pub const ENTRY_POINT: &std::ffi::CStr = c"main";

/// The sizes of `local` arguments are rounded up to a multiple of this. Sizes alone cannot give
/// every type its alignment; the shader places the arguments.
pub const LOCAL_ARGUMENT_GRANULE: u32 = 16;

/// How many work-items' private arrays are interleaved in a buffer.
pub const PRIVATE_BUFFER_LANES: u32 = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    pub spirv: Vec<u32>,
    pub block: ArgumentBlock,
    /// The 32-bit specialization constants; each one's `SpecId` is its index.
    pub specializations: Vec<Specialization>,
    /// Descriptor set 0; each one's binding number is its index.
    pub bindings: Vec<Binding>,
    /// Further arguments, numbered after the kernel's own. Each is a `global` pointer.
    pub derived: Vec<Derived>,
    /// For each argument, what the kernel may do to the buffer or image; `None` for nothing.
    pub argument_access: Vec<Option<Access>>,
    /// The kernel turns global pointers into integers or back, perhaps through memory. It must then
    /// be passed pointers as the application knows them, and each access adds the target's
    /// `address_bias`. Any other kernel is passed the device's addresses.
    pub observes_addresses: bool,
    /// The kernel uses global addresses that it loads or computes from integers.
    pub follows_addresses: bool,
    /// The kernel `follows_addresses` or writes the program's variables, so it may touch memory
    /// beyond its arguments.
    pub indirect_access: bool,
    /// The contents behind [`Input::Constants`].
    pub constants: DataImage,
    /// The kernel's `printf` calls, by the index that starts each record.
    pub printf_calls: Vec<PrintfCall>,
    /// What `clast check` has added.
    pub checks: Option<Checks>,
    /// Bytes of `local` variables, without the `local` arguments.
    pub local_bytes: u64,
    /// Further local memory, for each work-item of a group.
    pub local_bytes_per_work_item: u32,
    /// The most work-items in a group, where the kernel's code sets a limit.
    pub max_work_group_size: Option<u32>,
    /// About how many 32-bit registers a work-item would need to hold all its variables.
    pub registers: u32,
    pub private_bytes: u64,
    /// The bytes that each work-item has in the buffer at [`Input::PrivateBuffer`].
    pub private_buffer_bytes: u32,
    /// The kernel has barriers, local memory or sub-group functions, so it depends on the
    /// work-group's shape.
    pub cooperates: bool,
    /// In how many dimensions a dispatch may be rounded up beyond its [`Input::Extent`]. The extra
    /// work-items do nothing. It is 0 if the kernel depends on its work-groups, as it does if it
    /// `cooperates`.
    pub guarded_dimensions: u8,
    /// The kernel may repeat an atomic or a `volatile` load on global memory, so that one work-item
    /// may be waiting for another.
    pub may_poll: bool,
    /// The kernel has sub-group operations.
    pub uses_sub_groups: bool,
    /// The sub-group size that the kernel requires, in place of the target's.
    pub required_sub_group_size: Option<u32>,
    /// The shader declares its work-group as one row, and computes its IDs from its place there.
    /// Vulkan promises full sub-groups only if the first dimension is a multiple of their size.
    pub has_one_row: bool,
}

/// An argument that a launch makes from one of the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Derived {
    /// The pointer that a struct holds at this offset. The launch then knows which memory the kernel
    /// reaches through it.
    Pointer { argument: u32, offset: u32 },
    /// A copy of an image's texels, without gaps between its rows.
    Texels { argument: u32 },
}

/// The bytes that a launch passes. The first `push_size` are push constants; the rest, if any, lie
/// at the 16-byte aligned device address in the slot for [`Input::Spill`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentBlock {
    /// A multiple of 4.
    pub size: u32,
    /// A multiple of 4, and at most `size`.
    pub push_size: u32,
    /// Only the inputs that the shader reads.
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub input: Input,
    pub offset: u32,
}

/// A value in the argument block. A `u8` is a dimension; dimensions beyond the launch's have a size
/// of 1 and an offset of 0.
///
/// A launch may be split into several dispatches, each with fewer than 2^31 work-items per
/// dimension. The `Base` inputs say where a dispatch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// A by-value argument's bytes, or a `global` or `constant` pointer's `u64` device address.
    Argument(u32),
    /// `u32`: a property of an image argument.
    Image(u32, ImageProperty),
    /// `u32`.
    WorkDim,
    /// `u64`: the global ID of the dispatch's first work-item, the global offset included.
    GlobalBase(u8),
    /// `u64`: the group ID of the dispatch's first work-group.
    GroupBase(u8),
    /// `u32`: how many work-items the dispatch is meant to have.
    Extent(u8),
    /// `u64`.
    GlobalOffset(u8),
    /// `u64`, of the whole launch.
    GlobalSize(u8),
    /// `u64`, of the whole launch.
    GroupCount(u8),
    /// `u32`: the size asked for, which the last groups of a non-uniform range lack.
    EnqueuedLocalSize(u8),
    /// `u64`: the address of the buffer that [`PrintfCall`] describes.
    Printf,
    /// `u64`: the address of the program's variables.
    ProgramData,
    /// `u64`: the address of [`Shader::constants`].
    Constants,
    /// `u64`: the address of memory that no other dispatch uses meanwhile. It has
    /// [`Shader::private_buffer_bytes`] for each work-item of the dispatch, and for as many more as
    /// make a multiple of [`PRIVATE_BUFFER_LANES`].
    PrivateBuffer,
    /// `u64`: the address of the buffer that [`crate::check`] describes.
    Checks,
    /// `u64`: the address of memory that no other dispatch uses meanwhile, with a shadow of local
    /// memory for each of the dispatch's groups.
    Shadow,
    /// `u64`: the address of the block's bytes from `push_size` on.
    Spill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageProperty {
    Width,
    Height,
    Depth,
    ArraySize,
    /// The `cl_channel_order`.
    ChannelOrder,
    /// The `cl_channel_type`.
    ChannelType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Specialization {
    /// The dispatch's work-group size in one dimension.
    LocalSize(u8),
    /// The size of a `local` argument: a multiple of [`LOCAL_ARGUMENT_GRANULE`], and not 0.
    LocalArgumentBytes(u32),
    /// A sampler argument's state, as OpenCL C's `CLK_*` bits.
    SamplerBits(u32),
    /// 1 if any image argument has channels of fewer than 8 bits, or else 0.
    HasNarrowChannels,
    /// 1 if any image argument is sRGB, `CL_SNORM_INT8` or `CL_UNORM_INT_101010`, or else 0.
    HasRareFormats,
}

/// A descriptor. Several may name one argument. Images are in the `GENERAL` layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    SampledImage(u32),
    StorageImage(u32),
    UniformTexelBuffer(u32),
    StorageTexelBuffer(u32),
    /// `force_normalized` asks for normalized coordinates whatever the sampler's own bit says.
    Sampler {
        source: SamplerSource,
        force_normalized: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SamplerSource {
    Argument(u32),
    /// OpenCL C's `CLK_*` bits.
    Literal(u32),
}

/// The initial contents of a device buffer that holds variables. Program binaries store this type,
/// so a change to it needs a new format version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataImage {
    /// The buffer's size. What lies beyond `bytes` is zero.
    pub size: u64,
    /// What the buffer's address must be a multiple of.
    pub alignment: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The offsets of the `u64` values to which the buffer's own address must be added.
    pub relocations: Vec<u64>,
}

/// One call of `printf`.
///
/// The buffer starts with two `u32`: the bytes of records reserved so far, which may pass the
/// capacity, and the capacity. Records follow. A record is the call's `u32` index plus one, then
/// the arguments, each padded to a multiple of 4 bytes. A record that does not fit is not written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfCall {
    pub format: Vec<u8>,
    pub arguments: Vec<PrintfArgument>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PrintfArgument {
    /// Integers, or a pointer.
    Integer {
        bytes: u8,
        lanes: u8,
    },
    Float {
        bytes: u8,
        lanes: u8,
    },
    /// A `u32` index into these string literals.
    String(Vec<Vec<u8>>),
}
