//! How a use of Vulkan fails.

use ash::vk;

use crate::cl;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Vulkan is out of host memory")]
    OutOfHostMemory,
    #[error("Vulkan is out of device memory")]
    OutOfDeviceMemory,
    #[error("the Vulkan device is lost")]
    Lost,
    #[error("the Vulkan driver refuses the descriptor")]
    BadDescriptor,
    #[error("Vulkan is unavailable: {0}")]
    Unavailable(&'static str),
    #[error("{call} failed: {}", vk::Result::from_raw(*code))]
    Failed { call: &'static str, code: i32 },
}

impl Error {
    /// The error for a failed import of a descriptor. Drivers refuse a bad one with various codes,
    /// even a lack of device memory, though an import allocates none.
    pub(super) fn of_import(self) -> Self {
        match self {
            Self::OutOfDeviceMemory | Self::Failed { .. } => Self::BadDescriptor,
            _ => self,
        }
    }

    /// The error for `result`, which the Vulkan function `call` returned.
    pub(super) fn new(call: &'static str, result: vk::Result) -> Self {
        log::debug!("{call} returned {result:?}");
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => Self::OutOfHostMemory,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Self::OutOfDeviceMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::Lost,
            _ => Self::Failed {
                call,
                code: result.as_raw(),
            },
        }
    }
}

/// The outcome of the Vulkan function `call`, which cannot report a lost device.
pub(super) fn check<T>(call: &'static str, result: ash::prelude::VkResult<T>) -> Result<T> {
    result.map_err(|result| Error::new(call, result))
}

impl From<Error> for crate::error::Error {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::OutOfHostMemory => cl::CL_OUT_OF_HOST_MEMORY,
            Error::OutOfDeviceMemory => cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            Error::BadDescriptor => cl::CL_INVALID_VALUE,
            _ => cl::CL_OUT_OF_RESOURCES,
        };
        Self::new(code, error.to_string())
    }
}
