//! The private platform queries through which `clast doctor` sees the devices that are not listed.

use serde_json::{Value, json};

use super::identity;
use super::prelude::*;
use crate::runtime::platform::Platform;

pub const CL_PLATFORM_SURVEY_CLAST: cl_platform_info = 0x7C1A_5700;
pub const CL_PLATFORM_LOADER_ERRORS_CLAST: cl_platform_info = 0x7C1A_5701;

/// Every Vulkan device, in Vulkan's order, as a JSON array.
pub fn describe(platform: &Platform) -> Result<String> {
    let listed = platform.devices()?;
    let devices = platform.adapters()?.iter().map(|adapter| {
        json!({
            "name": adapter.name,
            "driver": format!("{} {}", adapter.driver_name, adapter.driver_info),
            "listed": listed.iter().position(|device| std::ptr::eq(device.adapter(), adapter)),
            "unusable": adapter.unusable,
            "unreliable": adapter.unreliable,
            "flushes_double_denormals": adapter.flushes_double_denormals,
            "identities": identity::exceptions(adapter),
        })
    });
    Ok(Value::from_iter(devices).to_string())
}
