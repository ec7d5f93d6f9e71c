//! The allocator of a context's pool. It cuts blocks into pieces, so that a small allocation needs
//! no system call. All pieces of a block have one size, so taking one and giving it back need no
//! search.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::block::Block;
use super::pages::page_size;
use crate::error::Result;
use crate::vulkan::{BUFFER_PADDING, Buffer, Live};

/// The alignment of OpenCL C's largest type, which every piece has.
pub const BASE_ALIGNMENT: u64 = 128;
/// The most that can be asked for. Large pieces have it unasked.
pub const MAX_ALIGNMENT: u64 = 4096;
const LARGE: u64 = 8 * MAX_ALIGNMENT;

/// A new block is as large as all the existing ones for its size of piece together, within these
/// bounds. It holds at least one piece.
const SMALLEST_BLOCK: u64 = 32 << 10;
const LARGEST_BLOCK: u64 = 4 << 20;

/// Blocks with no piece in use are kept for reuse, up to this many and this size in all.
const IDLE_COUNT: usize = 64;
const IDLE_BYTES: u64 = 64 << 20;

/// Under `clast check`, so many pieces of shared virtual memory, and so many bytes, are kept from
/// reuse. A stale pointer to one then reaches nothing else.
const HELD_COUNT: usize = 4096;
const HELD_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Shelf(Mutex<State>);

/// The size of a block's pieces, and its address.
type Key = (u64, u64);

#[derive(Default)]
struct State {
    /// The blocks that have a free piece. Only its pieces know of a full one.
    open: BTreeMap<Key, Open>,
    /// Those of them with no piece in use, and their sizes. The oldest is first.
    idle: VecDeque<(Key, u64)>,
    /// The bytes of all blocks, by the size of their pieces.
    totals: BTreeMap<u64, u64>,
    /// The block, offset and size of each piece that is kept from reuse. The oldest is first.
    held: VecDeque<(Arc<Block>, u64, u64)>,
    held_bytes: u64,
}

struct Open {
    block: Arc<Block>,
    /// The offsets of the pieces that were given back.
    returned: Vec<u64>,
    /// The pieces from this offset on were never taken.
    untouched: u64,
}

/// A part of a block. It holds zeros, or what was written to earlier pieces of its shelf.
pub struct Piece {
    shelf: Arc<Shelf>,
    block: Arc<Block>,
    offset: u64,
    size: u64,
}

/// The size of the piece for `bytes`, with a buffer's padding. A small one is a multiple of an
/// eighth of the power of two below it, so that there are few sizes and little waste.
fn piece_size(bytes: u64, alignment: u64) -> u64 {
    let padded = bytes + BUFFER_PADDING;
    let step = ((1 << padded.ilog2()) / 8).clamp(BASE_ALIGNMENT, MAX_ALIGNMENT);
    padded.next_multiple_of(step.max(alignment))
}

impl Shelf {
    /// A piece for `bytes`. `alignment` is 0 or a power of two up to [`MAX_ALIGNMENT`]. If no block
    /// has room, `make` makes one of the size that it is given, with no lock held.
    pub fn take(
        self: &Arc<Self>,
        bytes: u64,
        alignment: u64,
        make: impl Fn(u64) -> Result<Arc<Block>>,
    ) -> Result<Piece> {
        // No machine has that much, and the sums below cannot overflow.
        let size = piece_size(bytes.min(1 << 62), alignment);
        let largest = if size >= LARGE { size + size / 8 } else { size };
        let mut state = self.0.lock();
        let found = state.open.range((size, 0)..=(largest, u64::MAX)).next();
        let key = match found {
            Some((&key, _)) => key,
            None => {
                let total = state.totals.get(&size).copied().unwrap_or(0);
                drop(state);
                let count = (total.clamp(SMALLEST_BLOCK, LARGEST_BLOCK) / size).max(1);
                let block_for = |count: u64| make((count * size).next_multiple_of(page_size()));
                let block = block_for(count).or_else(|_| {
                    self.trim(0, 0);
                    block_for(1)
                })?;
                state = self.0.lock();
                state.add(size, block)
            }
        };
        let (block, offset) = state.take(key);
        Ok(Piece {
            shelf: Arc::clone(self),
            block,
            offset,
            size: key.0,
        })
    }

    fn give_back(&self, block: &Arc<Block>, offset: u64, size: u64) {
        let (key, bytes) = ((size, block.address()), block.size());
        let mut state = self.0.lock();
        let full = || Open::new(Arc::clone(block), bytes - bytes % size);
        let open = state.open.entry(key).or_insert_with(full);
        open.returned.push(offset);
        if !open.is_idle(size) {
            return;
        }
        if bytes > IDLE_BYTES / 2 {
            // The caller still holds the block, which is therefore freed after the lock.
            state.remove(key);
        } else {
            state.idle.push_back((key, bytes));
            drop(state);
            self.trim(IDLE_COUNT, IDLE_BYTES);
        }
    }

    /// Gives a piece back only once many others have followed it.
    fn hold(&self, piece: &Piece) {
        let mut state = self.0.lock();
        (state.held).push_back((Arc::clone(&piece.block), piece.offset, piece.size));
        state.held_bytes += piece.size;
        while (state.held.len() > HELD_COUNT || state.held_bytes > HELD_BYTES)
            && let Some((block, offset, size)) = state.held.pop_front()
        {
            state.held_bytes -= size;
            drop(state);
            self.give_back(&block, offset, size);
            drop(block);
            state = self.0.lock();
        }
    }

    /// Frees the oldest idle blocks, until those left are within these limits.
    fn trim(&self, count: usize, bytes: u64) {
        loop {
            let mut state = self.0.lock();
            let total: u64 = state.idle.iter().map(|&(_, size)| size).sum();
            if state.idle.len() <= count && total <= bytes {
                return;
            }
            let oldest = state.idle.pop_front().map(|(key, _)| state.remove(key));
            // Freeing a block may call Vulkan.
            drop(state);
            drop(oldest);
        }
    }
}

impl State {
    fn add(&mut self, size: u64, block: Arc<Block>) -> Key {
        let key = (size, block.address());
        *self.totals.entry(size).or_default() += block.size();
        self.open.insert(key, Open::new(block, 0));
        key
    }

    fn remove(&mut self, key: Key) -> Arc<Block> {
        let Open { block, .. } = self.open.remove(&key).expect("an idle block is open");
        let total = self.totals.remove(&key.0).expect("its size is counted") - block.size();
        if total > 0 {
            self.totals.insert(key.0, total);
        }
        block
    }

    fn take(&mut self, key @ (size, _): Key) -> (Arc<Block>, u64) {
        let open = self.open.get_mut(&key).expect("the block is open");
        if open.is_idle(size) {
            self.idle.retain(|idle| idle.0 != key);
        }
        let offset = open.returned.pop().unwrap_or_else(|| {
            open.untouched += size;
            open.untouched - size
        });
        let block = Arc::clone(&open.block);
        if open.returned.is_empty() && open.untouched + size > block.size() {
            self.open.remove(&key);
        }
        (block, offset)
    }
}

impl Open {
    fn new(block: Arc<Block>, untouched: u64) -> Self {
        Self {
            block,
            returned: Vec::new(),
            untouched,
        }
    }

    fn is_idle(&self, size: u64) -> bool {
        self.returned.len() as u64 * size == self.untouched
    }
}

impl Piece {
    pub fn start(&self) -> *mut u8 {
        self.block.start().wrapping_add(self.offset as usize)
    }

    /// The first `bytes` as a buffer of the device, if it can use the host's memory in place.
    pub fn import(&self, live: &Live, bytes: u64) -> Option<Buffer> {
        Some(self.block.import(live)?.slice(self.offset, bytes))
    }

    /// The first `bytes` of the piece in its block's [twin](Block::twin), the buffer that has the
    /// same address on a device.
    pub fn twin(&self, bytes: u64) -> Option<Buffer> {
        Some(self.block.twin()?.slice(self.offset, bytes))
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        match self.block.twin().is_some() && crate::settings::get().check.is_some() {
            true => self.shelf.hold(self),
            false => self.shelf.give_back(&self.block, self.offset, self.size),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_aligned_apart_and_all_come_back() {
        let (shelf, mut random) = (Arc::<Shelf>::default(), fastrand::Rng::with_seed(1));
        let mut held: BTreeMap<u64, (u64, Piece)> = BTreeMap::new();
        for round in 0..20_000 {
            if random.u32(..10) < [3, 7][round / 2500 % 2] {
                let chosen = held.keys().nth(random.usize(..8)).copied();
                chosen.map(|start| held.remove(&start));
                continue;
            }
            let (most, alignment) = (1 << random.u32(..18), 1 << random.u32(..13));
            let bytes = random.u64(1..=most);
            let piece = shelf.take(bytes, alignment, Block::on_host).unwrap();
            let start = piece.start().addr() as u64;
            let end = start + bytes + BUFFER_PADDING;
            assert_eq!(start % alignment.max(BASE_ALIGNMENT), 0);
            assert!(end <= piece.block.address() + piece.block.size());
            assert!(piece.size <= bytes + bytes / 3 + 2 * alignment.max(BASE_ALIGNMENT));
            let before = held.range(..end).next_back();
            assert!(before.is_none_or(|(_, &(its_end, _))| its_end <= start));
            held.insert(start, (end, piece));
        }
        drop(held);
        let state = shelf.0.lock();
        assert!(state.idle.len() == state.open.len() && state.idle.len() <= IDLE_COUNT);
        drop(state);
        shelf.trim(0, 0);
        assert!(shelf.0.lock().totals.is_empty());
    }
}
