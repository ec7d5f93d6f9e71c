//! A program's `global` and `constant` variables, which all of its kernels on one device share.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use clast_binary::program::Program as Binary;
use clast_binary::shader::DataImage;

use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Result, bail};
use crate::lock::{Mutex, rank};
use crate::runtime::memory;
use crate::runtime::resident::Resident;
use crate::vulkan::{self, Buffer, Data, Live, PerDevice};

/// The variables that kernels may have changed, which exit must save. They are listed here, by
/// their address on the host, since a launch can hold them after their program is released.
static CHANGING: Mutex<BTreeMap<usize, Weak<Variables>>, rank::ChangingVariables> =
    Mutex::new(BTreeMap::new());

pub(super) struct Variables {
    binary: Arc<Binary>,
    buffer: PerDevice<Data>,
    values: Mutex<Values, rank::Variables>,
}

/// Where the present values are.
enum Values {
    InBinary,
    OnDevice,
    Saved(DataImage),
}

impl Variables {
    pub fn new(binary: Arc<Binary>) -> Self {
        Self {
            binary,
            buffer: PerDevice::default(),
            values: Mutex::new(Values::InBinary),
        }
    }

    pub fn binary(&self) -> &Arc<Binary> {
        &self.binary
    }

    pub fn buffer(self: &Arc<Self>, live: &Live) -> Result<Data> {
        self.buffer.get_or_try_init(live, || {
            let mut values = self.values.lock();
            let buffer = match &*values {
                Values::InBinary => vulkan::upload_data(live, &self.binary.data)?,
                Values::Saved(data) => vulkan::upload_data(live, data)?,
                Values::OnDevice => bail!(
                    CL_OUT_OF_RESOURCES,
                    "the program's variables are gone: they were not saved when the process began \
                     to exit"
                ),
            };
            if self.binary.global_variable_bytes > 0 {
                *values = Values::OnDevice;
                CHANGING.lock().insert(self.key(), Arc::downgrade(self));
            }
            Ok(buffer)
        })
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn save(&self, live: &Live, buffer: Buffer) -> Result<()> {
        let (start, size) = (buffer.address(), buffer.size());
        let mut bytes = memory::download(live, buffer)?;
        let mut relocations = self.binary.data.relocations.clone();
        // A pointer that was initialized to one of the variables moves with them.
        relocations.retain(|&at| {
            let pointer = bytes
                .get_mut(at as usize..)
                .and_then(<[u8]>::first_chunk_mut);
            pointer.is_some_and(|pointer| {
                let offset = u64::from_le_bytes(*pointer).wrapping_sub(start);
                if offset <= size {
                    *pointer = offset.to_le_bytes();
                }
                offset <= size
            })
        });
        *self.values.lock() = Values::Saved(DataImage {
            size,
            alignment: self.binary.data.alignment,
            bytes,
            relocations,
        });
        Ok(())
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        CHANGING.lock().remove(&self.key());
    }
}

impl Resident for Variables {
    fn bytes(&self) -> u64 {
        self.binary.data.size
    }

    fn evict(&self, live: &Live, budget: &mut u64) {
        if let Some(Data { buffer, setup }) = self.buffer.get(live)
            && let Some(left) = budget.checked_sub(buffer.size())
        {
            *budget = left;
            live.follow(setup);
            if let Err(error) = self.save(live, buffer) {
                log::warn!("cannot save a program's variables at exit: {error}");
            }
        }
    }
}

/// The variables that kernels may have changed.
pub fn residents() -> Vec<Arc<dyn Resident>> {
    let changing = CHANGING.lock();
    let all = changing.values().filter_map(Weak::upgrade);
    all.map(|variables| variables as _).collect()
}
