//! What the scheduler's lock guards, and the decisions that are made under it: which stream a source
//! gets, and how much room it has there. Nothing here blocks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use super::super::sync::Signal;
use super::super::weak_list::WeakList;
use super::progress::{Cause, Progress, Task};
use super::{Batches, Device, Source, Work};
use crate::error::Result;
use crate::ticket::MAX_STREAMS;

/// How long one source may occupy a shared stream before others get a turn. Submitted work cannot
/// be overtaken, so such a source may have only so many commands in flight, its *window*. The
/// window grows while those commands together take less than this.
const TURN_NANOSECONDS: u64 = 8_000_000;
/// The largest window that a source has after it was idle.
const FIRST_WINDOW: usize = if cfg!(test) { 2 } else { 8 };
/// The smallest window, with which one command runs while the next is recorded.
const LEAST_WINDOW: usize = if cfg!(test) { 1 } else { 2 };
/// On a stream of its own, a source's further commands are held once it has this many in flight and
/// they are expected to take this many nanoseconds. Recording more would soon fill the stream, and
/// make the enqueuing call wait for the device.
const FAR_AHEAD: (usize, u64) = (if cfg!(test) { 2 } else { 16 }, 1_000_000_000);

pub(super) struct State<D: Device> {
    pub streams: [Stream<D>; MAX_STREAMS],
    /// How many of them have ever been used.
    streams_used: usize,
    /// What is kept for each source. A seat whose source is gone is listed in `vacant`, for reuse.
    pub seats: Vec<Seat<D>>,
    vacant: Vec<usize>,
    /// The commands that wait only for a thread. Any of them may have been taken since.
    pub ready: VecDeque<Arc<Progress<D>>>,
    pub ready_and_lengthy: VecDeque<Arc<Progress<D>>>,
    /// How many threads will look at `ready` before their shift ends. No worker is called for it
    /// while there are any.
    pub runners: usize,
    /// The commands that were parked behind anything but a command of the same device.
    pub behind_foreign: WeakList<Progress<D>>,
    pub may_be_lost: bool,
    pub pool: Pool<D>,
    /// The threads to wake at the next change.
    pub watchers: Vec<Arc<Signal>>,
}

/// The workers.
pub(super) struct Pool<D: Device> {
    pub threads: BTreeMap<u64, D::Thread>,
    /// How many are asleep or starting.
    pub idle: usize,
    /// An idle worker has been woken or started, and will look for work without another call.
    pub is_called: bool,
    /// A worker wakes at every tick to look for commands that nothing waits for.
    pub is_ticking: bool,
    pub is_stopped: bool,
}

/// A command that has run, and waits for the device or for its dependencies.
pub(super) struct Flight<D: Device> {
    pub task: Box<Task<D>>,
    /// The batch with which it ends.
    pub serial: u64,
    pub batches: Batches,
    pub outcome: Result<()>,
    pub affects_host: bool,
    /// How long it is expected to take.
    pub nanoseconds: u64,
}

pub(super) struct Stream<D: Device> {
    /// In the order of their batches, in which they land.
    pub flights: VecDeque<Flight<D>>,
    /// How many sources have commands on it.
    users: usize,
    /// A thread is waiting for the first flight, or landing it.
    pub is_tended: bool,
    /// Something waits for the flights before this batch.
    expected_before: u64,
    /// A flight of another stream that this stream's first flight was found to be waiting for.
    pub blocker: Option<Arc<Progress<D>>>,
    /// The start of the time that [`State::charge`] measures: when a flight last landed, or when
    /// one was added to the empty stream. It is not updated while there is only one source, which
    /// takes no turns.
    since: u64,
    /// Whether a flight was added, and whether one has landed, since the last tick.
    pub has_departed: bool,
    pub has_landed: bool,
}

pub(super) struct Seat<D: Device> {
    source: Weak<Source<D>>,
    /// Its latest command that was still being recorded after the call that enqueued it. Later
    /// commands may be parked behind it.
    pub straggler: Weak<Progress<D>>,
    stream: usize,
    /// Its commands that are running or in flight.
    active: usize,
    /// How long its flights are expected to take.
    nanoseconds: u64,
    /// How many commands it may have on a shared stream.
    window: usize,
    held: VecDeque<Arc<Progress<D>>>,
}

impl<D: Device> Default for State<D> {
    fn default() -> Self {
        Self {
            streams: std::array::from_fn(|_| Stream {
                flights: VecDeque::new(),
                users: 0,
                is_tended: false,
                expected_before: 0,
                blocker: None,
                since: 0,
                has_departed: false,
                has_landed: false,
            }),
            streams_used: 0,
            seats: Vec::new(),
            vacant: Vec::new(),
            ready: VecDeque::new(),
            ready_and_lengthy: VecDeque::new(),
            runners: 0,
            behind_foreign: WeakList::default(),
            may_be_lost: false,
            pool: Pool {
                threads: BTreeMap::new(),
                idle: 0,
                is_called: false,
                is_ticking: false,
                is_stopped: false,
            },
            watchers: Vec::new(),
        }
    }
}

impl<D: Device> Stream<D> {
    /// Something waits for the flights up to this batch.
    pub fn expect(&mut self, serial: u64) {
        if !self.flights.is_empty() {
            self.expected_before = self.expected_before.max(serial + 1);
        }
    }

    pub fn expect_all(&mut self) {
        self.expect(self.last_serial());
    }

    pub fn last_serial(&self) -> u64 {
        self.flights.back().map_or(0, |last| last.serial)
    }

    /// What the first flight still waits for on another stream.
    pub fn blocker(&self) -> Option<&Arc<Progress<D>>> {
        self.blocker.as_ref().filter(|blocker| !blocker.is_over())
    }

    /// Whether it has flights, and no thread is tending it.
    pub fn is_untended(&self) -> bool {
        !self.is_tended && !self.flights.is_empty()
    }

    /// Whether a thread could tend it now.
    pub fn is_open(&self) -> bool {
        self.is_untended() && self.blocker().is_none()
    }

    /// Whether a thread must tend it, because something waits for its first flight.
    pub fn is_due(&self) -> bool {
        self.is_open() && self.flights[0].serial < self.expected_before
    }
}

impl<D: Device> Seat<D> {
    /// The stream that its source has commands on.
    pub fn stream(&self) -> Option<usize> {
        (self.active > 0).then_some(self.stream)
    }

    /// The command to wait for when the source has too many unfinished: the first that is held, or
    /// else the straggler. Both wait only for the device, so the wait cannot hang. The result may
    /// only be dropped outside the lock.
    pub fn obstacle(&self) -> Option<Arc<Progress<D>>> {
        (self.held.front().cloned()).or_else(|| self.straggler.upgrade())
    }
}

impl<D: Device> State<D> {
    pub fn add_seat(&mut self, source: &Weak<Source<D>>) -> usize {
        let seat = self.vacant.pop().unwrap_or_else(|| {
            self.seats.push(Seat {
                source: Weak::new(),
                straggler: Weak::new(),
                stream: 0,
                active: 0,
                nanoseconds: 0,
                window: FIRST_WINDOW,
                held: VecDeque::new(),
            });
            self.seats.len() - 1
        });
        self.seats[seat].source = source.clone();
        seat
    }

    /// They may only be dropped outside the lock.
    pub fn sources(&self) -> Vec<Arc<Source<D>>> {
        (self.seats.iter().filter_map(|seat| seat.source.upgrade())).collect()
    }

    pub fn remove_seat(&mut self, seat: usize) {
        self.seats[seat].window = FIRST_WINDOW;
        self.vacant.push(seat);
    }

    fn source_count(&self) -> usize {
        self.seats.len() - self.vacant.len()
    }

    pub fn streams_in_use(&mut self) -> &mut [Stream<D>] {
        &mut self.streams[..self.streams_used]
    }

    /// The first of `count` streams that no source is on, or else the last, which the rest share.
    pub fn free_stream(&self, count: usize) -> usize {
        let is_free = |stream: &Stream<D>| stream.users == 0;
        let free = self.streams[..count].iter().position(is_free);
        free.unwrap_or(count - 1)
    }

    /// The stream on which a source has no room for another command, if it has none.
    pub fn lacks_room(&self, seat: usize, count: usize) -> Option<usize> {
        let seat = &self.seats[seat];
        let may_be_shared = seat.stream == count - 1 && self.source_count() > count;
        let has_both = |(count, time)| seat.active >= count && seat.nanoseconds >= time;
        let is_full = match may_be_shared {
            true => seat.active >= seat.window || has_both((LEAST_WINDOW, TURN_NANOSECONDS)),
            false => has_both(FAR_AHEAD),
        };
        is_full.then_some(seat.stream)
    }

    /// Keeps a command until its source has room.
    pub fn hold(&mut self, seat: usize, task: Box<Task<D>>) {
        let seat = &mut self.seats[seat];
        seat.held.push_back(task.leave(Cause::Held(seat.stream)));
        self.streams[seat.stream].expect_all();
    }

    /// Counts a command that is about to run, until [`Self::discharge`], and gives its stream.
    pub fn admit(&mut self, seat: usize, count: usize) -> usize {
        if self.seats[seat].active == 0 {
            let stream = self.free_stream(count);
            self.streams[stream].users += 1;
            self.streams_used = self.streams_used.max(stream + 1);
            self.seats[seat].stream = stream;
        }
        self.seats[seat].active += 1;
        self.seats[seat].stream
    }

    /// A command has landed, or was over without a flight.
    pub fn discharge(&mut self, index: usize) {
        let seat = &mut self.seats[index];
        seat.active -= 1;
        if seat.active == 0 {
            self.streams[seat.stream].users -= 1;
            if seat.held.is_empty() {
                seat.window = seat.window.min(FIRST_WINDOW);
            }
        }
        // Its own place is free, and the window may have grown by one.
        for _ in 0..2 {
            if let Some(held) = self.seats[index].held.pop_front() {
                self.make_ready(&held, |cause| matches!(cause, Cause::Held(_)));
            }
        }
    }

    /// Moves a parked command to a ready list, if `is_such` accepts the cause for which it is
    /// parked. Returns that cause, which may only be dropped outside the lock.
    pub fn make_ready(
        &mut self,
        progress: &Arc<Progress<D>>,
        is_such: fn(&Cause<D>) -> bool,
    ) -> Option<Cause<D>> {
        let (cause, is_lengthy) = progress.clear_cause(is_such)?;
        self.ready_list(is_lengthy).push_back(progress.clone());
        Some(cause)
    }

    pub fn ready_list(&mut self, is_lengthy: bool) -> &mut VecDeque<Arc<Progress<D>>> {
        match is_lengthy {
            true => &mut self.ready_and_lengthy,
            false => &mut self.ready,
        }
    }

    pub fn depart(&mut self, stream: usize, flight: Flight<D>, now: impl FnOnce() -> u64) {
        let seat = &mut self.seats[flight.task.source().seat];
        seat.nanoseconds += flight.nanoseconds;
        let is_expected =
            flight.outcome.is_err() || flight.task.work.has_more() || !seat.held.is_empty();
        let is_alone = self.source_count() == 1;
        let (stream, serial) = (&mut self.streams[stream], flight.serial);
        if stream.flights.is_empty() {
            stream.expected_before = 0;
            stream.since = if is_alone { stream.since } else { now() };
        }
        // A command that records nothing need not wait for other sources' later batches.
        match stream.flights.back() {
            Some(last) if last.serial > serial => {
                let place = (stream.flights).partition_point(|other| other.serial <= serial);
                stream.flights.insert(place, flight);
            }
            _ => stream.flights.push_back(flight),
        }
        stream.has_departed = true;
        if is_expected {
            stream.expect(serial);
        }
    }

    /// Takes a stream's first flight, which has ended.
    pub fn land(&mut self, stream: usize) -> Flight<D> {
        let stream = &mut self.streams[stream];
        let flight = stream.flights.pop_front().expect("the caller has looked");
        stream.has_landed = true;
        let seat = flight.task.source().seat;
        self.seats[seat].window += 1;
        self.seats[seat].nanoseconds -= flight.nanoseconds;
        self.discharge(seat);
        flight
    }

    /// Shrinks a source's window to as many commands as fit in a turn. `count` of its flights have
    /// just landed, the first to land among them, and all the time since the last landing is put
    /// down to them.
    pub fn charge(&mut self, stream: usize, seat: usize, count: u64, now: impl FnOnce() -> u64) {
        if self.source_count() == 1 {
            return;
        }
        let now = now();
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.streams[stream].since, now));
        let fitting = count * TURN_NANOSECONDS / elapsed.max(1);
        let window = &mut self.seats[seat].window;
        *window = (*window).min(fitting as usize).max(LEAST_WINDOW);
    }
}
