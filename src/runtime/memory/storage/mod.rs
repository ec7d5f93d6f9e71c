//! Keeps track of where a memory object's bytes are, and moves them to the device that needs them.
//!
//! Each device that uses the object has a copy, its *replica*. The host may have two more: the
//! memory that maps return, and a private one for contents that are on their way between devices or
//! that outlive theirs. For each range of bytes, the storage knows its *holders*, the copies that
//! are current. A command first *acquires* its bytes on its device, which fetches those that are
//! stale there. If it writes, it then *commits* them, which makes the other copies stale.
//!
//! This state changes when a command is recorded, and not when it runs. That is sound because a
//! command is recorded only after those that it depends on, and after their completion if they ran
//! on another device.

mod lending;
mod replica;
mod saved;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use self::replica::{Content, Replica};
use super::host::HostPlace;
use crate::cl::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use crate::error::{Result, bail, ensure};
use crate::format::ImageDescription;
use crate::geometry::{Extent, Layout, Origin};
use crate::lock::{Mutex, rank};
use crate::runs::Runs;
use crate::runtime::pool::{Piece, Pool};
use crate::vulkan::{Buffer, Image, Live, Loan, Place};

/// A set of copies, one bit each. The empty set marks bytes that nothing has written.
type Holders = u64;

/// The memory behind maps, and any replica that shares it.
const HOST: Holders = 1 << 0;
/// The private copy.
const SAVED: Holders = 1 << 1;
/// No copy: the bytes were written, and are gone.
const LOST: Holders = 1 << 2;

/// A box of a storage's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub position: Position,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    Linear(Layout),
    /// In an image that has storage of its own.
    Texels(Origin),
}

/// What a command does to an area.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// It reads it, and may write some of it.
    Use,
    /// It writes all of it and reads none.
    Replace,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Linear(u64),
    /// An image, and its pitches in the memory behind its maps.
    Image(ImageDescription, Layout),
}

/// The memory behind maps.
pub enum Host {
    Application(Lent),
    Own(Piece),
    /// A replica's memory, which is coherent.
    Device(Loan),
}

/// `CL_MEM_USE_HOST_PTR`'s address.
pub struct Lent(usize);

impl Lent {
    /// # Safety
    ///
    /// The memory holds the shape of the storage that gets it, and outlives that.
    pub unsafe fn new(start: *mut u8) -> Self {
        Self(start.expose_provenance())
    }
}

/// What the devices' addresses for the storage must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// Kernels get them as arguments only.
    Hidden,
    /// The application knows them, so any kernel may write there.
    Exposed,
    /// They are also the host's, on the device that it was made for.
    Shared,
    /// The same, and every device uses the host's memory in place.
    Coherent,
}

pub struct Storage {
    pool: Arc<Pool>,
    shape: Shape,
    addressing: Addressing,
    /// Whether a unified device should use the host's memory in place.
    in_place: bool,
    state: Mutex<State, rank::Storage>,
    host: OnceLock<Host>,
    /// A replica's memory that is not coherent, which most maps return in place of `host`.
    window: OnceLock<Box<Loan>>,
}

struct State {
    replicas: SmallVec<[Replica; 1]>,
    /// The copies that hold each byte's current value.
    validity: Runs,
    saved: Option<Piece>,
    /// Counts the writes.
    version: u64,
}

impl Area {
    pub fn linear(offset: u64, size: u64) -> Self {
        let extent = Extent::linear(size);
        let position = Position::Linear(extent.packed().shifted(offset));
        Self { position, extent }
    }
}

impl Storage {
    /// Storage with undefined contents, or with those of the application's memory.
    pub fn new(pool: &Arc<Pool>, shape: Shape, host: Option<Host>, addressing: Addressing) -> Self {
        let size = match shape {
            Shape::Linear(size) => size,
            Shape::Image(description, _) => description.extent().bytes(),
        };
        let holders = match host {
            Some(Host::Application(_)) => HOST,
            _ => 0,
        };
        Self {
            pool: Arc::clone(pool),
            shape,
            addressing,
            in_place: host.is_some(),
            state: Mutex::new(State {
                replicas: SmallVec::new(),
                validity: Runs::new(size, holders),
                saved: None,
                version: 0,
            }),
            host: host.map_or_else(OnceLock::new, OnceLock::from),
            window: OnceLock::new(),
        }
    }

    pub fn addressing(&self) -> Addressing {
        self.addressing
    }

    pub fn whole(&self) -> Area {
        match self.shape {
            Shape::Linear(size) => Area::linear(0, size),
            Shape::Image(description, _) => Area {
                position: Position::Texels([0; 3]),
                extent: description.extent(),
            },
        }
    }

    /// The bytes that are tracked for an area. An image is tracked as a whole.
    fn range(&self, area: Area) -> Range<u64> {
        match area.position {
            Position::Linear(layout) => layout.span(area.extent),
            Position::Texels(_) => 0..self.whole().extent.bytes(),
        }
    }

    fn area(&self, range: Range<u64>) -> Area {
        match self.shape {
            Shape::Linear(_) => Area::linear(range.start, range.end - range.start),
            Shape::Image(..) => self.whole(),
        }
    }

    /// An area in a copy on the host.
    fn place_in(&self, start: *const u8, area: Area) -> HostPlace {
        match (area.position, self.shape) {
            (Position::Linear(layout), _) => HostPlace::new(start, layout),
            (Position::Texels(origin), Shape::Image(_, pitches)) => {
                HostPlace::new(start, pitches.at(origin))
            }
            (Position::Texels(_), Shape::Linear(_)) => unreachable!("only images have texels"),
        }
    }

    /// Room for a copy on the host.
    fn host_copy(&self) -> Result<Piece> {
        let whole = self.whole();
        let HostPlace(layout) = self.place_in(std::ptr::null(), whole);
        self.pool.on_host(layout.span(whole.extent).end)
    }

    pub(super) fn host_start(&self) -> Option<*mut u8> {
        self.host.get().map(|host| match host {
            Host::Application(Lent(address)) => std::ptr::with_exposed_provenance_mut(*address),
            Host::Own(piece) => piece.start(),
            Host::Device(loan) => loan.start(),
        })
    }

    /// Where an area is mapped. The memory is allocated at the first call.
    pub fn mapped(&self, area: Area) -> Result<HostPlace> {
        loop {
            if let Some(start) = self.host_start() {
                return Ok(self.place_in(start, area));
            }
            let _ = self.host.set(Host::Own(self.host_copy()?));
        }
    }

    /// Whether `place` is where the area is mapped, and already holds its contents.
    pub fn is_current_at(&self, area: Area, place: HostPlace) -> bool {
        self.host_start().map(|start| self.place_in(start, area)) == Some(place)
            && self.state.lock().holds(self.range(area), HOST)
    }

    /// Allocates a replica now, and gives it the first contents if there are any.
    ///
    /// # Safety
    ///
    /// A box of the storage's size is readable at `from`.
    pub unsafe fn establish(&self, live: &Live, from: Option<HostPlace>) -> Result<()> {
        let state = &mut *self.state.lock();
        let index = self.replica(state, live)?;
        if let Some(from) = from {
            let (replica, whole) = (&mut state.replicas[index], self.whole());
            // SAFETY: the caller's guarantee, and nothing uses a new replica.
            unsafe { replica.upload(live, from, whole) }?;
            (state.validity).update(self.range(whole), |_| replica.holder);
        }
        Ok(())
    }

    /// Takes a buffer that is already allocated as the device's replica.
    pub fn adopt(&self, live: &Live, buffer: Buffer) -> Result<()> {
        let state = &mut *self.state.lock();
        self.add(state, live, Content::Buffer(buffer), None)
            .map(drop)
    }

    /// The same for an image that is prepared.
    pub fn adopt_image(&self, live: &Live, image: Image) -> Result<()> {
        let (state, prepared) = (&mut *self.state.lock(), true);
        self.add(state, live, Content::Image { image, prepared }, None)
            .map(drop)
    }

    /// The area's place on the device, with its contents current if the command needs them.
    pub fn acquire(&self, live: &Live, area: Area, intent: Intent) -> Result<Place> {
        let state = &mut *self.state.lock();
        let index = self.replica(state, live)?;
        let range = self.range(area);
        if intent == Intent::Use || range.end - range.start != area.extent.bytes() {
            self.refresh(state, index, live, range)?;
        }
        state.replicas[index].place(live, area)
    }

    /// [`Self::acquire`] for a kernel's buffer, and [`Self::commit`] too if the kernel `writes` it.
    /// A launch does this for each argument, so it takes the lock only once.
    pub fn bind(
        &self,
        live: &Live,
        range: Range<u64>,
        intent: Intent,
        writes: bool,
    ) -> Result<Buffer> {
        let state = &mut *self.state.lock();
        let index = self.replica(state, live)?;
        if intent == Intent::Use {
            self.refresh(state, index, live, range.clone())?;
        }
        let buffer = state.replicas[index].bytes(live, range.clone());
        if writes {
            state.note_write(Some(index), range);
        }
        Ok(buffer)
    }

    /// Makes a range of a replica current.
    fn refresh(
        &self,
        state: &mut State,
        index: usize,
        live: &Live,
        range: Range<u64>,
    ) -> Result<()> {
        let holder = state.replicas[index].holder;
        if !state.holds(range.clone(), holder) {
            let runs: Vec<_> = state.validity.runs(range).collect();
            for (run, holders) in runs {
                if holders != 0 && holders & holder == 0 {
                    self.fetch(state, index, live, run, holders)?;
                }
            }
            self.forget_saved(state);
        }
        Ok(())
    }

    /// Notes that the device has written the area, which makes every other copy stale. Returns the
    /// new [`Self::version`].
    pub fn commit(&self, live: &Live, area: Area) -> u64 {
        let state = &mut *self.state.lock();
        state.note_write(state.position(live), self.range(area));
        state.version
    }

    /// A number that changes whenever a command says that it has written the storage.
    pub fn version(&self) -> u64 {
        self.state.lock().version
    }

    /// Waits for what was recorded to set the device's replica up. A transfer that the host
    /// carries out must call this after [`Self::acquire`].
    pub fn await_setup(&self, live: &Live) -> Result<()> {
        let state = self.state.lock();
        let setup = (state.position(live)).and_then(|index| state.replicas[index].setup);
        drop(state);
        Ok(setup.map_or(Ok(()), |ticket| live.wait(ticket))?)
    }

    /// Brings a run of bytes to a replica from one of its `holders`.
    fn fetch(
        &self,
        state: &mut State,
        index: usize,
        live: &Live,
        run: Range<u64>,
        holders: Holders,
    ) -> Result<()> {
        let area = self.area(run.clone());
        let from = match self.copy_on_host(state, area, holders)? {
            Some(place) => place,
            None => {
                let source = (state.replicas.iter())
                    .position(|replica| replica.holder & holders != 0)
                    .expect("a holder is a copy on the host or a replica");
                let other = state.replicas[source].device.enter()?;
                self.save_run(state, source, &other, run.clone())?
            }
        };
        let replica = &mut state.replicas[index];
        // SAFETY: the copy on the host is this storage's, and a stale run is not in use.
        unsafe { replica.upload(live, from, area) }?;
        let holder = replica.holder;
        state.validity.update(run, |holders| match self.addressing {
            Addressing::Hidden => holders | holder,
            _ => holder,
        });
        Ok(())
    }

    /// The area in a copy on the host that is one of `holders`.
    fn copy_on_host(
        &self,
        state: &State,
        area: Area,
        holders: Holders,
    ) -> Result<Option<HostPlace>> {
        let saved = state.saved.as_ref().map(Piece::start);
        let start = (saved.filter(|_| holders & SAVED != 0))
            .or_else(|| self.host_start().filter(|_| holders & HOST != 0));
        ensure!(
            start.is_some() || holders & LOST == 0,
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the memory object's contents are gone: they were not saved when the process began to \
             exit"
        );
        Ok(start.map(|start| self.place_in(start, area)))
    }

    /// Frees the replicas, so that no device refers to the application's memory any more.
    pub fn release(&mut self) {
        self.state.get_mut().replicas.clear();
    }
}

impl State {
    fn position(&self, live: &Live) -> Option<usize> {
        (self.replicas.iter()).position(|replica| Arc::ptr_eq(&replica.device, live.device()))
    }

    /// Whether a copy has every byte of the range that was ever written.
    fn holds(&self, range: Range<u64>, holder: Holders) -> bool {
        (self.validity).all(range, |holders| holders == 0 || holders & holder != 0)
    }

    fn note_write(&mut self, replica: Option<usize>, range: Range<u64>) {
        if let Some(index) = replica {
            let holder = self.replicas[index].holder;
            self.validity.update(range, |_| holder);
        }
        self.version += 1;
    }

    fn withdraw(&mut self, range: Range<u64>, holder: Holders) {
        self.validity
            .update(range, |holders| match holders == holder {
                true => LOST,
                false => holders & !holder,
            });
    }

    fn unused_holder(&self) -> Result<Holders> {
        let used = (self.replicas.iter()).fold(HOST | SAVED | LOST, |all, one| all | one.holder);
        match Holders::checked_shl(1, used.trailing_ones()) {
            Some(holder) => Ok(holder),
            None => bail!(
                CL_OUT_OF_RESOURCES,
                "too many devices use the memory object"
            ),
        }
    }
}
