//! The ways to give memory one address on the host and on a device. No Vulkan call chooses a
//! device's address, so the host's pages go where the device has put its own.

use std::sync::Arc;

use super::pages::{Pages, page_size};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Error, Result, bail};
use crate::vulkan::{self, Buffer, Live, Owner};

/// How many of a device's addresses are tried before the host is taken to have none of them free.
const ATTEMPTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// The device's own memory. The host has other bytes at its address.
    Apart,
    /// The host's pages, for a device whose addresses are the host's.
    InPlace,
    /// The host's pages, mapped a second time at the address that the device has given them.
    Aliased,
    /// The host's pages, put where the device is expected to place its next import. clast imports
    /// pages to learn an address, frees them, maps new ones there, and imports those. This is for
    /// AMD's kernel driver, which imports only pages that have one mapping.
    Moved,
    /// The driver's memory on the host, mapped at the address that the device has given it.
    Placed,
}

/// The best way that a device has for each purpose.
#[derive(Clone, Copy, Debug)]
pub struct Ways {
    /// For memory that kernels use at full speed.
    pub fast: Option<Way>,
    /// For memory in which the host and the device see the same bytes.
    pub coherent: Option<Way>,
}

impl Ways {
    /// Finds them out by allocating a page.
    pub fn of(live: &Live) -> Result<Self> {
        let first = |ways: &[Way]| {
            for &way in ways {
                match way.allocate(live, Owner::ANYONE, page_size()) {
                    Err(error) if error.code() == CL_OUT_OF_RESOURCES => {}
                    outcome => return outcome.map(|_| Some(way)),
                }
            }
            Ok(None)
        };
        let coherent = first(&[Way::InPlace, Way::Aliased, Way::Moved, Way::Placed])?;
        let fast = match coherent {
            Some(Way::InPlace) => coherent,
            _ => first(&[Way::Apart])?,
        };
        let ways = Self { fast, coherent };
        log::debug!("{} shares addresses by {ways:?}", live.adapter().name);
        Ok(ways)
    }
}

impl Way {
    /// Pages and a buffer that have the same address. They may be larger than `size`, which is a
    /// multiple of the page size.
    pub fn allocate(self, live: &Live, owner: Owner, size: u64) -> Result<(Arc<Pages>, Buffer)> {
        let lend = |pages: Pages| {
            let pages = Arc::new(pages);
            let refused = || Error::new(CL_OUT_OF_RESOURCES, "the device cannot use host memory");
            Ok::<_, Error>((import(live, &pages).ok_or_else(refused)?, pages))
        };
        // While these are held, the device gives other addresses.
        let mut taken = Vec::new();
        let mut waiting = None;
        for _ in 0..ATTEMPTS {
            match self {
                Self::Apart => {
                    let (buffer, clearing) = vulkan::owned_buffer(live, owner, size, page_size())?;
                    if let Some(pages) = Pages::at(buffer.address(), size) {
                        // A kernel that reaches it through a stored pointer would not wait for the
                        // clearing.
                        clearing.map_or(Ok(()), |ticket| live.wait(ticket))?;
                        return Ok((Arc::new(pages), buffer));
                    }
                    taken.push(buffer);
                }
                Self::Aliased => {
                    let (buffer, pages) = lend(Pages::shareable(size)?)?;
                    if let Some(alias) = pages.alias_at(buffer.address()) {
                        let buffer = buffer.seen_at(alias.start());
                        return Ok((Arc::new(alias), buffer));
                    }
                    taken.push(buffer);
                }
                Self::Placed => {
                    // SAFETY: the pages are new, and own their addresses.
                    match unsafe { live.heap().placed(size, Pages::at) }? {
                        (buffer, Some(pages)) => return Ok((pages, buffer)),
                        (buffer, None) => taken.push(buffer),
                    }
                }
                Self::InPlace | Self::Moved => {
                    let (buffer, pages) =
                        lend(waiting.take().map_or_else(|| Pages::new(size), Ok)?)?;
                    if buffer.address() == pages.address() {
                        return Ok((pages, buffer));
                    } else if self == Self::InPlace {
                        break;
                    }
                    waiting = Pages::at(buffer.address(), size);
                    taken.extend(waiting.is_none().then_some(buffer));
                }
            }
        }
        bail!(
            CL_OUT_OF_RESOURCES,
            "the host cannot map memory at the device's addresses"
        )
    }
}

/// The pages as a buffer of the device, which keeps them.
pub fn import(live: &Live, pages: &Arc<Pages>) -> Option<Buffer> {
    let keeper = Arc::clone(pages);
    // SAFETY: `keeper` keeps the pages allocated.
    unsafe { (live.heap()).import(pages.start(), pages.size(), Some(keeper)) }
}
