//! Which vendor an application is told that a device has. Many choose their code or their tuning by
//! that.
//!
//! A device's vendor is normally "clast", since applications send a vendor's own assembly to a
//! device that has the vendor's name. Its vendor ID is the hardware's, by which many choose their
//! tuning. [`ROWS`] lists the applications that this does not suit. Nothing but the answers changes.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::cl::*;
use crate::hardware::Vendor;
use crate::lifecycle;
use crate::runtime::device::Device;
use crate::runtime::platform;
use crate::settings::{self, VendorChoice};
use crate::vulkan::Adapter;

struct Row {
    application: &'static str,
    /// The row applies in a process whose program, or one of whose libraries, has a file name that
    /// starts so.
    files: &'static [&'static str],
    makers: &'static [Vendor],
    told: Told,
    reason: &'static str,
}

#[derive(Clone, Copy)]
enum Told {
    /// The maker's name, beside its ID.
    Name,
    /// Neither its name nor its ID.
    Nothing,
}

const TUNED_FOR: &str = "it looks its tuning up by the vendor's name";

/// `docs/applications.md` gives each row's check of results.
const ROWS: &[Row] = &[
    Row {
        application: "CLBlast",
        files: &["libclblast.so"],
        makers: &[
            Vendor::AMD,
            Vendor::APPLE,
            Vendor::ARM,
            Vendor::INTEL,
            Vendor::QUALCOMM,
        ],
        told: Told::Name,
        reason: TUNED_FOR,
    },
    // From 1.6.1 on, its tuning for an unknown NVIDIA GPU is slower than that for an unknown vendor.
    Row {
        application: "CLBlast up to 1.6.0",
        files: &["libclblast.so.1.5.", "libclblast.so.1.6.0"],
        makers: &[Vendor::NVIDIA],
        told: Told::Name,
        reason: TUNED_FOR,
    },
    Row {
        application: "gpuowl",
        files: &["gpuowl", "prpll"],
        makers: &[Vendor::AMD],
        told: Told::Nothing,
        reason: "it sends AMD's assembly to a device with AMD's vendor ID",
    },
    Row {
        application: "GROMACS",
        files: &["gmx", "libgromacs"],
        makers: &[Vendor::NVIDIA],
        told: Told::Name,
        reason: "it refuses a vendor that it does not know",
    },
    Row {
        application: "OpenMM",
        files: &["libOpenMMOpenCL.so"],
        makers: &[Vendor::NVIDIA],
        told: Told::Name,
        reason: "it takes other vendors' devices to have a SIMD width of 1",
    },
];

/// The rows for a device, whether or not their applications are running: each one's index, and what
/// it tells.
fn rows(adapter: &Adapter) -> impl Iterator<Item = (usize, Vendor)> {
    let is_automatic = settings::get().identity.vendor == VendorChoice::Automatic;
    let rows = ROWS.iter().enumerate().filter(move |_| is_automatic);
    rows.filter_map(|(index, row)| {
        let id = adapter.vendor_id;
        let maker = (row.makers.iter()).find(|maker| maker.has_made(id, &adapter.name))?;
        let (name, id) = match row.told {
            Told::Name => (maker.name, id),
            Told::Nothing => (platform::NAME, 0),
        };
        Some((index, Vendor { name, id }))
    })
}

fn describe((index, Vendor { name, id }): (usize, Vendor)) -> String {
    let (application, reason) = (ROWS[index].application, ROWS[index].reason);
    format!("{application} is told that the vendor is {name:?} with ID {id:#x}, since {reason}")
}

/// A sentence for each of the device's rows.
pub fn exceptions(adapter: &Adapter) -> Vec<String> {
    rows(adapter).map(describe).collect()
}

/// Whether a row's application is, or has been, in this process. An application may be a library
/// that is loaded after the first query, so the files are looked at again once there are new ones.
fn is_running(index: usize) -> bool {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    /// A bit for each row.
    static FOUND: AtomicU32 = AtomicU32::new(0);
    let loads = lifecycle::count_of_loads();
    if LOADS.load(Acquire) != loads {
        let files = lifecycle::Files::of_process();
        for (index, row) in ROWS.iter().enumerate() {
            let is_there = row.files.iter().any(|start| files.has(start));
            FOUND.fetch_or(u32::from(is_there) << index, Relaxed);
        }
        LOADS.store(loads, Release);
    }
    FOUND.load(Relaxed) & 1 << index != 0
}

pub fn vendor(adapter: &Adapter) -> Vendor {
    if let VendorChoice::Named(vendor) = settings::get().identity.vendor {
        return vendor;
    }
    match rows(adapter).find(|&(index, _)| is_running(index)) {
        Some(row @ (_, vendor)) => {
            log::info!("{}", describe(row));
            vendor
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
