//! Questions to a GPU's kernel driver, through its render node. None of them changes anything.
//!
//! The requests and the places in their answers are those of Linux's headers under `include/uapi/drm`.

use std::fs::File;
use std::os::fd::AsRawFd;

use super::{Facts, models};

/// The first number of a driver's own requests.
const DRIVER: u32 = 0x40;

pub struct Node {
    file: File,
    driver: Vec<u8>,
}

/// Room for a driver's answer, of which it fills as much as it has.
#[repr(C, align(8))]
struct Answer([u8; Answer::SIZE]);

impl Answer {
    const SIZE: usize = 4096;

    fn new() -> Self {
        Self([0; Self::SIZE])
    }

    fn address(&mut self) -> u64 {
        self.0.as_mut_ptr().expose_provenance() as u64
    }

    fn bytes(&self, offset: usize, count: usize) -> Option<&[u8]> {
        self.0.get(offset..offset.checked_add(count)?)
    }

    fn number(&self, offset: usize, bytes: usize) -> Option<u64> {
        let bytes = self.bytes(offset, bytes)?.iter().rev();
        Some(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn ones(&self, offset: usize, bytes: usize) -> Option<u32> {
        Some(
            (self
                .bytes(offset, bytes)?
                .iter()
                .map(|byte| byte.count_ones()))
            .sum(),
        )
    }
}

/// Two 32-bit members of a request.
fn pair(first: u64, second: u64) -> u64 {
    first | second << 32
}

impl Node {
    pub fn open(minor: u32) -> Option<Self> {
        let path = format!("/dev/dri/renderD{minor}");
        let file = File::options().read(true).write(true).open(path).ok()?;
        let (mut node, mut name) = (
            Self {
                file,
                driver: Vec::new(),
            },
            Answer::new(),
        );
        // DRM_IOCTL_VERSION.
        let request = [0, 0, Answer::SIZE as u64, name.address(), 0, 0, 0, 0];
        // SAFETY: the name has that much room, and the other strings have none.
        let [_, _, length, ..] = unsafe { node.ask(0, request) }?;
        node.driver = name.bytes(0, length as usize)?.to_vec();
        Some(node)
    }

    /// Gives the request as the driver has left it.
    ///
    /// # Safety
    ///
    /// It is a query of this driver, and any address in it has the room that it states.
    unsafe fn ask<const N: usize>(&self, number: u32, mut request: [u64; N]) -> Option<[u64; N]> {
        let code = libc::_IOWR::<[u64; N]>(b'd'.into(), number);
        // SAFETY: the caller's guarantee.
        (unsafe { libc::ioctl(self.file.as_raw_fd(), code, request.as_mut_ptr()) } == 0)
            .then_some(request)
    }

    pub fn facts(&self, device_id: u32) -> Option<Facts> {
        let intel = |(units, subslices)| Facts {
            compute_units: Some(units),
            cache_bytes: models::intel_cache(device_id, subslices),
            ..Facts::default()
        };
        match &self.driver[..] {
            b"amdgpu" => self.amdgpu(),
            b"asahi" => self.asahi(),
            b"i915" => self.i915().map(intel),
            b"msm" => self.msm(),
            b"panthor" => self.panthor(),
            b"v3d" => self.v3d(),
            b"xe" => self.xe().map(intel),
            _ => None,
        }
    }

    /// `drm_amdgpu_info_device`.
    fn amdgpu_device(&self) -> Option<Answer> {
        let mut answer = Answer::new();
        let request = [answer.address(), pair(Answer::SIZE as u64, 0x16), 0, 0];
        // SAFETY: it is `AMDGPU_INFO`, which only `amdgpu` is asked.
        (self.driver == b"amdgpu").then(|| unsafe { self.ask(DRIVER + 5, request) })??;
        Some(answer)
    }

    pub fn upper_addresses(&self) -> Option<u64> {
        self.amdgpu_device()?.number(336, 8)
    }

    fn amdgpu(&self) -> Option<Facts> {
        const RDNA: u32 = 143;
        let device = self.amdgpu_device()?;
        let (revision, family) = (device.number(8, 4)? as u32, device.number(16, 4)? as u32);
        let blocks = (device.number(252, 4)?).saturating_sub(device.ones(360, 8)?.into());
        let stated = Some(device.number(404, 4)? << 10).filter(|&bytes| bytes > 0);
        Some(Facts {
            compute_units: Some(device.number(48, 4)? as u32),
            megahertz: Some((device.number(32, 8)? / 1000) as u32),
            cache_bytes: stated
                .or_else(|| Some(blocks * models::amd_cache_block(family, revision)?)),
            cache_line_bytes: Some(if family >= RDNA { 128 } else { 64 }),
        })
    }

    /// From `drm_asahi_params_global`.
    fn asahi(&self) -> Option<Facts> {
        let mut answer = Answer::new();
        // SAFETY: it is `GET_PARAMS`, for as much as is read below.
        unsafe { self.ask(DRIVER, [0, answer.address(), 552]) }?;
        Some(Facts {
            compute_units: answer.ones(40, 8 * answer.number(28, 4)?.min(64) as usize),
            megahertz: Some((answer.number(36, 4)? / 1000) as u32),
            ..Facts::default()
        })
    }

    /// The execution units and the subslices, from the masks of `drm_i915_query_topology_info`.
    fn i915(&self) -> Option<(u32, u32)> {
        let mut answer = Answer::new();
        let mut item = [1, Answer::SIZE as u64, answer.address()];
        // SAFETY: it is `QUERY` with one item, whose answer has that much room.
        unsafe {
            self.ask(
                DRIVER + 0x39,
                [1, item.as_mut_ptr().expose_provenance() as u64],
            )
        }?;
        let member = |index: usize| answer.number(2 * index, 2).map(|value| value as usize);
        let (slices, subslices) = (member(1)?, member(2)?);
        Some((
            answer.ones(16 + member(6)?, slices * subslices * member(7)?)?,
            answer.ones(16 + member(4)?, slices * member(5)?)?,
        ))
        .filter(|&(units, _)| units > 0)
    }

    fn xe(&self) -> Option<(u32, u32)> {
        const TOPOLOGY: u64 = 5;
        let mut answer = Answer::new();
        // SAFETY: it is `DEVICE_QUERY`, first for the size and then for an answer that fits.
        let size = unsafe {
            let size = self.ask(DRIVER, [0, TOPOLOGY, 0, 0, 0])?[1] >> 32;
            answer.bytes(0, size as usize)?;
            self.ask(DRIVER, [0, pair(TOPOLOGY, size), answer.address(), 0, 0])?;
            size
        };
        xe_topology(&answer, size as usize)
    }

    fn msm(&self) -> Option<Facts> {
        // SAFETY: it is `GET_PARAM`, for the 3D pipe's highest frequency.
        let [_, hertz, _] = unsafe { self.ask(DRIVER, [pair(0x10, 4), 0, 0]) }?;
        Some(Facts {
            megahertz: Some((hertz / 1_000_000) as u32),
            ..Facts::default()
        })
    }

    /// From the registers `L2_FEATURES` and `MEM_FEATURES` in `drm_panthor_gpu_info`.
    fn panthor(&self) -> Option<Facts> {
        let mut answer = Answer::new();
        // SAFETY: it is `DEV_QUERY`, for the size that the structure first had.
        unsafe { self.ask(DRIVER, [pair(0, 104), answer.address()]) }?;
        let power = |offset: usize| {
            1u32.checked_shl(u32::from(answer.0[offset]))
                .filter(|&bytes| bytes > 1)
        };
        let slices = u64::from(answer.0[21] & 0xf) + 1;
        Some(Facts {
            cache_bytes: power(14).map(|bytes| slices * u64::from(bytes)),
            cache_line_bytes: power(12),
            ..Facts::default()
        })
    }

    /// Its unit is the slice, of four processors.
    fn v3d(&self) -> Option<Facts> {
        // SAFETY: it is `GET_PARAM`, for the register `CORE0_IDENT1`.
        let [_, identity] = unsafe { self.ask(DRIVER + 4, [5, 0]) }?;
        Some(Facts {
            compute_units: Some(identity as u32 >> 4 & 0xf),
            ..Facts::default()
        })
    }
}

/// The execution units and the subslices of the first tile, from a row of `drm_xe_query_topology_mask`.
fn xe_topology(answer: &Answer, size: usize) -> Option<(u32, u32)> {
    let (mut at, mut subslices, mut units_each) = (0, 0, 0);
    while at < size {
        let bytes = answer.number(at + 4, 4)? as usize;
        let count = answer.ones(at + 8, bytes)?;
        match (answer.number(at, 2)?, answer.number(at + 2, 2)?) {
            // Those that can draw, and those that can compute.
            (0, 1 | 2) => subslices = count.max(subslices),
            // Of 8 lanes, or of 16.
            (0, 4 | 5) => units_each = count.max(units_each),
            _ => {}
        }
        at += 8 + bytes;
    }
    Some((subslices * units_each, subslices))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_tiles_masks_count() {
        let masks: [&[u8]; 5] = [
            &[0, 0, 1, 0, 2, 0, 0, 0, 0x0f, 0x00],
            &[0, 0, 2, 0, 2, 0, 0, 0, 0xff, 0x03],
            &[0, 0, 3, 0, 1, 0, 0, 0, 0xff],
            &[0, 0, 5, 0, 1, 0, 0, 0, 0xff],
            &[1, 0, 4, 0, 2, 0, 0, 0, 0xff, 0xff],
        ];
        let (bytes, mut answer) = (masks.concat(), Answer::new());
        answer.0[..bytes.len()].copy_from_slice(&bytes);
        assert_eq!(xe_topology(&answer, bytes.len()), Some((80, 10)));
    }
}
