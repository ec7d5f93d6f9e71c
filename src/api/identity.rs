//! What an application is told that a device is.
//!
//! A device's vendor is normally "clast", since applications send a vendor's own assembly to a
//! device that has the vendor's name. Some instead take a slow path on a vendor that they do not
//! know. [`ROWS`] lists those that are told the GPU's maker. Nothing but the answers changes.

use std::ffi::CStr;

use crate::cl::*;
use crate::hardware::Vendor;
use crate::lifecycle;
use crate::runtime::device::Device;
use crate::runtime::platform;
use crate::settings::{self, VendorChoice};
use crate::vulkan::Adapter;

pub struct Row {
    pub application: &'static str,
    /// The row applies in a process that has loaded this.
    library: &'static CStr,
    vendor: Vendor,
    pub reason: &'static str,
}

/// `docs/applications.md` gives each row's check of results.
const ROWS: &[Row] = &[Row {
    application: "OpenMM",
    library: c"libOpenMMOpenCL.so",
    vendor: Vendor::NVIDIA,
    reason: "it takes other vendors' devices to have a SIMD width of 1",
}];

/// The rows for this device, whether or not their applications are running.
pub fn rows(adapter: &Adapter) -> impl Iterator<Item = &'static Row> {
    let is_automatic = settings::get().identity.vendor == VendorChoice::Automatic;
    (ROWS.iter()).filter(move |row| is_automatic && row.vendor.id == adapter.vendor_id)
}

pub fn vendor(adapter: &Adapter) -> Vendor {
    if let VendorChoice::Named(vendor) = settings::get().identity.vendor {
        return vendor;
    }
    match rows(adapter).find(|row| lifecycle::is_loaded(row.library)) {
        Some(row) => {
            let (application, name) = (row.application, row.vendor.name);
            log::info!(
                "{application} is told that the vendor is {name}: {}",
                row.reason
            );
            row.vendor
        }
        None => Vendor {
            name: platform::NAME,
            id: adapter.vendor_id,
        },
    }
}

pub fn device_type(adapter: &Adapter) -> cl_device_type {
    match settings::get().identity.is_gpu {
        true => CL_DEVICE_TYPE_GPU,
        false => Device::type_of(adapter),
    }
}
