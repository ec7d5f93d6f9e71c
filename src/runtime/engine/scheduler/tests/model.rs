//! A device on paper, which asserts what the scheduler promises a real one.
//!
//! A batch ends when it is waited for, or by chance when it is asked about. Only shuttle's threads
//! use the model, and they switch only at shuttle's own calls, so its state needs no lock of theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use shuttle::rand::{Rng, thread_rng};
use shuttle::thread::{self, JoinHandle};

use super::super::*;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::runtime::engine::sync::Signal;

pub struct Model {
    pub streams: usize,
    pub is_lost: AtomicBool,
    /// The next wait fails.
    pub cannot_wait: AtomicBool,
    /// Raised to let an [`Order::is_endless`] command end.
    pub release: Signal,
    books: Mutex<Books>,
}

#[derive(Default)]
pub struct Books {
    timelines: [Timeline; 3],
    /// The batch of each command that has run, if it has one.
    ran: BTreeMap<usize, Option<Ticket>>,
    pub sequence: Vec<usize>,
    pub disposed: BTreeSet<usize>,
    pub losses: usize,
    time: u64,
}

#[derive(Default)]
struct Timeline {
    /// What each batch waits for on other streams. Serials start at 1.
    batches: Vec<Vec<Ticket>>,
    submitted: u64,
    done: u64,
    endless: Option<u64>,
}

/// A command of the model.
#[derive(Clone)]
pub struct Order {
    pub id: usize,
    pub needs: Needs,
    pub records: bool,
    pub fails: bool,
    /// How often it has yet to run.
    pub parts: u32,
    pub is_slow: bool,
    pub is_lengthy: bool,
    pub is_endless: bool,
    pub affects_host: bool,
    pub has_epilogue: bool,
    /// The commands of the same device that must have ended on it before this one starts.
    pub after: Vec<usize>,
}

pub fn chance(one_in: u32) -> bool {
    thread_rng().gen_ratio(1, one_in)
}

/// Lets another thread run.
fn pause() {
    thread::sleep(Duration::ZERO);
}

fn failure() -> Error {
    Error::new(CL_OUT_OF_RESOURCES, "on purpose")
}

impl Books {
    fn is_done(&self, ticket: Ticket) -> bool {
        ticket.serial <= self.timelines[ticket.stream].done
    }

    fn flush(&mut self, stream: usize) {
        let timeline = &mut self.timelines[stream];
        timeline.submitted = timeline.batches.len() as u64;
    }

    /// The batches that the device runs no later than this one.
    fn closure(&self, ticket: Ticket) -> [u64; 3] {
        let (mut reach, mut todo) = ([0; 3], vec![ticket]);
        while let Some(Ticket { stream, serial }) = todo.pop() {
            let earlier = std::mem::replace(&mut reach[stream], 0);
            reach[stream] = earlier.max(serial);
            let batches = &self.timelines[stream].batches[..serial as usize];
            todo.extend(batches.iter().skip(earlier as usize).flatten());
        }
        reach
    }

    /// Runs the device up to a batch, unless an endless one is in the way.
    fn reach(&mut self, ticket: Ticket) -> bool {
        let reach = self.closure(ticket);
        let is_stuck = |(one, goal): (&Timeline, u64)| one.endless.is_some_and(|at| at <= goal);
        if self.timelines.iter().zip(reach).any(is_stuck) {
            return false;
        }
        for (timeline, goal) in self.timelines.iter_mut().zip(reach) {
            assert!(goal <= timeline.submitted, "a wait for an open batch");
            timeline.done = timeline.done.max(goal);
        }
        true
    }

    fn record(&mut self, stream: usize, waits: Vec<Ticket>) -> Ticket {
        for wait in &waits {
            self.flush(wait.stream);
            self.flush(stream);
        }
        let timeline = &mut self.timelines[stream];
        if timeline.submitted == timeline.batches.len() as u64 {
            timeline.batches.push(waits);
        }
        let serial = timeline.batches.len() as u64;
        Ticket { stream, serial }
    }
}

impl Model {
    pub fn new(streams: usize) -> Self {
        Self {
            streams,
            is_lost: AtomicBool::new(false),
            cannot_wait: AtomicBool::new(false),
            release: Signal::default(),
            books: Mutex::default(),
        }
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }
}

impl Work<Model> for Order {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn on_turn(&mut self) -> Vec<Arc<Progress<Model>>> {
        Vec::new()
    }

    fn stay_on_host(&mut self) -> bool {
        !self.records
    }

    fn is_lengthy(&self) -> bool {
        self.is_lengthy
    }

    fn has_more(&self) -> bool {
        self.parts > 0
    }

    fn affects_host(&self) -> bool {
        self.affects_host
    }

    fn has_epilogue(&self) -> bool {
        self.has_epilogue
    }
}

impl Device for Model {
    type Work = Order;
    type Notes = ();
    type Pass = ();
    type Thread = JoinHandle<()>;

    fn enter(&self) {}

    fn try_enter(&self) -> Option<()> {
        Some(())
    }

    fn is_only_thread(&self) -> bool {
        false
    }

    fn streams(&self) -> usize {
        self.streams
    }

    fn run(&self, task: &mut Task<Self>, slot: &Slot) -> Report {
        task.work.parts -= 1;
        let nanoseconds = if task.work.is_slow { 1_000_000_000 } else { 0 };
        let is_sound = !task.work.fails && !self.is_lost();
        let outcome = (task.check_dependencies()).and(is_sound.then_some(()).ok_or_else(failure));
        let (order, mut books) = (&task.work, self.books());
        let is_pending = |one: &Ticket| one.stream != slot.stream && !books.is_done(*one);
        let waits: Vec<_> = slot.after.iter().filter(is_pending).collect();
        let records = order.records && outcome.is_ok();
        let ticket = (records || !waits.is_empty()).then(|| books.record(slot.stream, waits));
        if order.is_endless {
            books.timelines[slot.stream].endless = ticket.map(|ticket| ticket.serial);
        }
        for earlier in order.after.iter().filter(|_| outcome.is_ok()) {
            let Some(theirs) = books.ran[earlier].filter(|&one| !books.is_done(one)) else {
                continue;
            };
            assert_ne!(order.needs, Needs::Completion);
            let follows = |ours| books.closure(ours)[theirs.stream] >= theirs.serial;
            assert!(ticket.is_none_or(follows), "the device may reorder two");
        }
        let previous_part = books.ran.insert(order.id, ticket).flatten();
        assert!(previous_part.is_none_or(|part| books.is_done(part)));
        books.sequence.push(order.id);
        drop(books);
        if chance(3) {
            self.books().flush(slot.stream);
        }
        pause();
        Report {
            outcome,
            batches: ticket.map(|ticket| (ticket, ticket)),
            nanoseconds,
        }
    }

    fn flush(&self, stream: usize) -> Result<()> {
        self.books().flush(stream);
        Ok(())
    }

    fn is_done(&self, (): &mut (), ticket: Ticket) -> bool {
        let (is_lucky, mut books) = (chance(3), self.books());
        let is_submitted = ticket.serial <= books.timelines[ticket.stream].submitted;
        books.is_done(ticket) || is_lucky && is_submitted && books.reach(ticket)
    }

    fn wait(&self, (): &mut (), ticket: Ticket, _: Urgency) -> Result<bool> {
        self.books().flush(ticket.stream);
        pause();
        if self.cannot_wait.swap(false, SeqCst) {
            return Err(failure());
        }
        while !self.books().reach(ticket) {
            self.release.sleep(None);
            (self.books().timelines.iter_mut()).for_each(|timeline| timeline.endless = None);
        }
        Ok(true)
    }

    fn finish(&self, (): &mut (), task: &mut Task<Self>, batches: Batches) -> Result<()> {
        assert!(!task.has_unfinished());
        assert!(batches.is_none_or(|(_, last)| self.books().is_done(last)));
        task.check_dependencies()
    }

    fn succeed(&self, task: &Task<Self>) {
        assert_eq!(task.work.parts, 0);
    }

    fn run_epilogue(&self, task: Box<Task<Self>>) {
        task.progress().scheduler().clone().complete(task);
    }

    fn dispose(&self, task: Box<Task<Self>>) {
        assert!(task.progress().is_over());
        let mut books = self.books();
        let batch = books.ran.get(&task.work.id).copied().flatten();
        assert!(batch.is_none_or(|batch| books.is_done(batch)), "in use");
        assert!(books.disposed.insert(task.work.id));
    }

    fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    fn report_loss(&self) {
        self.books().losses += 1;
    }

    fn announce(&self) {}

    fn post(&self, callback: Callback, status: cl_int) {
        callback(status);
    }

    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Result<JoinHandle<()>> {
        Ok(thread::spawn(body))
    }

    fn join(thread: JoinHandle<()>) {
        thread.join().unwrap();
    }

    /// Some commands seem quick and others slow, so that windows grow and shrink.
    fn now(&self) -> u64 {
        let (is_slow, mut books) = (chance(4), self.books());
        books.time += if is_slow { 1_000_000_000 } else { 1 };
        books.time
    }
}
