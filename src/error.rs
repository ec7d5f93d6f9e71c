//! Why a call failed: the code for the application, and the cause for the log.

use std::borrow::Cow;
use std::fmt;

use crate::cl::{self, cl_int};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It is one pointer, so that a `Result` is cheap to return where nothing fails.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {}", CodeName(self.code()), self.cause())]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: cl_int,
    cause: Cow<'static, str>,
    is_routine: bool,
}

impl Error {
    #[cold]
    pub fn new(code: cl_int, cause: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details {
            code,
            cause: cause.into(),
            is_routine: false,
        }))
    }

    /// The same cause under another code.
    pub fn with_code(mut self, code: cl_int) -> Self {
        self.0.code = code;
        self
    }

    pub fn routine_if(mut self, is_routine: bool) -> Self {
        self.0.is_routine = is_routine;
        self
    }

    pub fn code(&self) -> cl_int {
        self.0.code
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Whether correct applications get it too, as the answer to a question.
    pub fn is_routine(&self) -> bool {
        self.0.is_routine
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::new(cl::CL_OUT_OF_HOST_MEMORY, error.to_string())
    }
}

/// Returns an error with a code and a formatted cause.
macro_rules! bail {
    ($code:expr, $($cause:tt)+) => {
        return Err($crate::error::Error::new($code, format!($($cause)+)))
    };
}

/// Returns an error with a code and a formatted cause unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:expr, $($cause:tt)+) => {
        if !$condition {
            $crate::error::bail!($code, $($cause)+);
        }
    };
}

pub(crate) use {bail, ensure};

struct CodeName(cl_int);

impl fmt::Display for CodeName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        macro_rules! names {
            ($($name:ident)*) => {
                match self.0 {
                    $(cl::$name => formatter.write_str(stringify!($name)),)*
                    code => write!(formatter, "error {code}"),
                }
            };
        }
        names! {
            CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
            CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
            CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH
            CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
            CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            CL_COMPILE_PROGRAM_FAILURE CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE
            CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_VALUE
            CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
            CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR
            CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE
            CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
            CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION
            CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
            CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE
            CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST
            CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE
            CL_INVALID_MIP_LEVEL CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
            CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS
            CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE
            CL_INVALID_SPEC_ID CL_MAX_SIZE_RESTRICTION_EXCEEDED CL_INVALID_COMMAND_BUFFER_KHR
            CL_INCOMPATIBLE_COMMAND_QUEUE_KHR CL_INVALID_SYNC_POINT_WAIT_LIST_KHR CL_PLATFORM_NOT_FOUND_KHR
            CL_INVALID_MUTABLE_COMMAND_KHR CL_INVALID_SEMAPHORE_KHR
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR
        }
    }
}
