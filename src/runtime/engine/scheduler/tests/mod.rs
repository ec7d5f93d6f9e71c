//! The scheduler under shuttle, which runs its threads in many orders. No timeout ever fires there,
//! so a wake-up that is lost shows as a deadlock. `CLTEST_SCHEDULES` sets how many orders are tried.

mod model;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner, thread};

use self::model::{Model, Order, chance};
use super::super::sync::Signal;
use super::{Dependency, MAX_BACKLOG, Needs, Scheduler, Source, Task};
use crate::cl::*;

type Progress = Arc<super::Progress<Model>>;

fn check(scenario: fn()) {
    let count = std::env::var("CLTEST_SCHEDULES").map_or(300, |text| text.parse().unwrap());
    Runner::new(RandomScheduler::new_from_seed(1, count), Config::new()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(2, 3, count), Config::new()).run(scenario);
}

fn below(limit: usize) -> usize {
    thread_rng().gen_range(0..limit)
}

/// A command or a user event.
#[derive(Clone)]
struct Event {
    progress: Progress,
    id: Option<usize>,
}

impl Event {
    fn user(scheduler: &Arc<Scheduler<Model>>) -> Self {
        let progress = super::Progress::manual(scheduler);
        Self { progress, id: None }
    }

    fn wait(&self) -> cl_int {
        self.progress.await_end();
        self.progress.await_disposal();
        self.progress.status()
    }

    /// Waits as an application that relies on a callback does, which leaves all work to the workers.
    fn await_callback(&self) {
        let signal = Arc::<Signal>::default();
        let theirs = signal.clone();
        (self.progress).subscribe(CL_COMPLETE, Box::new(move |_| theirs.raise()));
        signal.sleep(None);
    }
}

struct Queue {
    source: Arc<Source<Model>>,
    is_in_order: bool,
    last: Option<Event>,
}

impl Queue {
    fn new(scheduler: &Arc<Scheduler<Model>>) -> Self {
        Self {
            source: Source::new(scheduler).unwrap(),
            is_in_order: true,
            last: None,
        }
    }

    fn enqueue(&mut self, mut order: Order, wait_list: &[Event], blocking: bool) -> Event {
        let implied = self.last.iter().filter(|_| self.is_in_order);
        let all = (wait_list.iter().map(|event| (event, true)))
            .chain(implied.map(|event| (event, false)));
        let mut dependencies = smallvec::SmallVec::new();
        for (event, listed) in all {
            let progress = event.progress.clone();
            let is_ours = Arc::ptr_eq(progress.scheduler(), &self.source.scheduler);
            order.after.extend(event.id.filter(|_| is_ours));
            dependencies.push(Dependency { progress, listed });
        }
        let event = Event {
            progress: super::Progress::of_command(&self.source, ()),
            id: Some(order.id),
        };
        let task = Task::new(order, event.progress.clone(), dependencies, true);
        let _ = self.source.start(task, blocking);
        if blocking {
            event.wait();
        }
        self.last.insert(event).clone()
    }
}

fn launch() -> Order {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    Order {
        id: COUNT.fetch_add(1, SeqCst),
        needs: Needs::Order,
        records: true,
        fails: false,
        parts: 1,
        is_slow: false,
        is_lengthy: false,
        is_endless: false,
        affects_host: false,
        has_epilogue: false,
        after: Vec::new(),
    }
}

fn marker() -> Order {
    Order {
        records: false,
        ..launch()
    }
}

fn any_order() -> Order {
    let mut order = if chance(4) { marker() } else { launch() };
    match below(8) {
        0 => order.needs = Needs::HostMemory,
        1 => order.affects_host = true,
        2 => order.fails = true,
        3 => {
            (order.needs, order.records) = (Needs::Completion, false);
            (order.is_lengthy, order.has_epilogue) = (chance(2), chance(2));
        }
        4 => order.parts = 3,
        5 | 6 => order.is_slow = true,
        _ => {}
    }
    order
}

/// Also checks that these commands were disposed of.
fn stop(scheduler: Arc<Scheduler<Model>>, events: &[Event]) {
    scheduler.stop();
    let ours = |event: &&Event| Arc::ptr_eq(event.progress.scheduler(), &scheduler);
    for id in events.iter().filter(ours).filter_map(|event| event.id) {
        assert!(scheduler.device().books().disposed.contains(&id));
    }
}

#[test]
fn every_command_of_a_random_graph_ends_after_its_dependencies() {
    check(|| {
        let devices = [1 + below(3), 1].map(|streams| Scheduler::new(Model::new(streams)));
        let weak = devices.each_ref().map(Arc::downgrade);
        let gate = Event::user(&devices[0]);
        let events = Arc::new(std::sync::Mutex::new(vec![gate.clone()]));
        let threads = [(); 3].map(|()| {
            let mut queue = Queue::new(&devices[usize::from(chance(6))]);
            queue.is_in_order = !chance(3);
            let events = events.clone();
            thread::spawn(move || {
                let mut own = Vec::new();
                for _ in 0..5 {
                    let known = events.lock().unwrap().clone();
                    let pick = |_| known[below(known.len())].clone();
                    let wait_list: Vec<_> = (0..below(3)).map(pick).collect();
                    let event = queue.enqueue(any_order(), &wait_list, chance(8));
                    events.lock().unwrap().push(event.clone());
                    match below(12) {
                        0 => queue.source.flush().unwrap(),
                        1 => event.progress.nudge(),
                        2 => queue.source.hurry(),
                        3 => _ = queue.source.scheduler.drain(),
                        _ => {}
                    }
                    own.push((event, wait_list));
                }
                for (event, wait_list) in own.iter().rev() {
                    match chance(2) {
                        true => event.await_callback(),
                        false => _ = event.wait(),
                    }
                    assert!(wait_list.iter().all(|one| one.progress.is_over()));
                    let has_failed = |one: &Event| one.progress.status() < 0;
                    assert!(has_failed(event) || !wait_list.iter().any(has_failed));
                }
            })
        });
        gate.progress.resolve(if chance(8) { -1 } else { 0 });
        drop(gate);
        threads.into_iter().for_each(|one| one.join().unwrap());
        let events = std::mem::take(&mut *events.lock().unwrap());
        devices.into_iter().for_each(|one| stop(one, &events));
        drop(events);
        assert!(weak.iter().all(|one| one.strong_count() == 0), "a leak");
    });
}

#[test]
fn an_endless_command_holds_up_only_what_needs_its_stream() {
    check(|| {
        let streams = 1 + below(2);
        let scheduler = Scheduler::new(Model::new(streams));
        let [mut busy, mut other] = [(); 2].map(|()| Queue::new(&scheduler));
        let endless = Order {
            is_endless: true,
            ..launch()
        };
        let endless = busy.enqueue(endless, &[], false);
        let theirs = endless.clone();
        let waiter = thread::spawn(move || theirs.wait());
        for _ in 0..3 {
            let order = if streams > 1 { launch() } else { marker() };
            let event = other.enqueue(order, &[], false);
            match chance(2) {
                true => event.await_callback(),
                false => _ = event.wait(),
            }
        }
        assert!(!endless.progress.is_over());
        scheduler.device().release.raise();
        assert_eq!(waiter.join().unwrap(), CL_COMPLETE);
        stop(scheduler, &[endless]);
    });
}

#[test]
fn sources_that_share_a_stream_take_turns() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1));
        let [mut busy, mut other] = [(); 2].map(|()| Queue::new(&scheduler));
        let endless = Order {
            is_endless: true,
            ..launch()
        };
        let mut events = vec![busy.enqueue(endless, &[], false)];
        events.extend((0..8).map(|_| busy.enqueue(launch(), &[], false)));
        let late = other.enqueue(launch(), &[], false);
        scheduler.device().release.raise();
        assert_eq!([&late, &events[8]].map(Event::wait), [CL_COMPLETE; 2]);
        let sequence = scheduler.device().books().sequence.clone();
        assert_eq!(Some(sequence[2]), late.id);
        stop(scheduler, &events);
    });
}

fn in_parts() -> Order {
    Order {
        parts: 3,
        ..launch()
    }
}

#[test]
fn draining_disposes_of_all_that_waits_only_for_the_device() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1 + below(2)));
        let [mut queue, mut other] = [(); 2].map(|()| Queue::new(&scheduler));
        let gate = Event::user(&scheduler);
        let blocked = other.enqueue(launch(), std::slice::from_ref(&gate), false);
        let orders = [
            in_parts(),
            launch(),
            in_parts(),
            launch(),
            launch(),
            launch(),
        ];
        let events = orders.map(|order| queue.enqueue(order, &[], false));
        scheduler.drain();
        let disposed = scheduler.device().books().disposed.clone();
        assert!(
            disposed
                .into_iter()
                .eq(events.iter().filter_map(|event| event.id))
        );
        gate.progress.resolve(CL_COMPLETE);
        blocked.wait();
        stop(scheduler, &events);
    });
}

#[test]
fn a_command_is_submitted_with_its_first_part_but_holds_the_next_until_its_last() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1));
        let mut queue = Queue::new(&scheduler);
        let events = [in_parts(), launch()].map(|order| queue.enqueue(order, &[], false));
        assert!(events[0].progress.status() <= CL_SUBMITTED);
        events[1].wait();
        let sequence = scheduler.device().books().sequence.clone();
        assert_eq!(Some(sequence[3]), events[1].id);
        stop(scheduler, &events);
    });
}

#[test]
fn a_wait_for_a_record_ends_with_that_or_at_a_user_event() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1 + below(2)));
        let mut queue = Queue::new(&scheduler);
        let orders = [in_parts(), any_order(), any_order(), launch()];
        let mut events = orders
            .map(|order| queue.enqueue(order, &[], false))
            .to_vec();
        let signal = events[3].progress.clone();
        signal.await_record();
        assert!(signal.is_recorded() || signal.is_over());

        let gate = Event::user(&scheduler);
        events.push(queue.enqueue(in_parts(), &[], false));
        events.push(queue.enqueue(launch(), &[events[4].clone(), gate.clone()], false));
        events.push(queue.enqueue(launch(), &[], false));
        events[6].progress.await_record();
        assert!(!events[6].progress.is_recorded());
        gate.progress.resolve(CL_COMPLETE);
        events[6].wait();
        stop(scheduler, &events);
    });
}

#[test]
fn a_long_backlog_waits_for_the_device_but_not_for_a_user_event() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1 + below(2)));
        let mut queue = Queue::new(&scheduler);
        let gates = [(); 2].map(|()| Event::user(&scheduler));
        let mut events = vec![queue.enqueue(launch(), &gates[..1], false)];
        events.push(queue.enqueue(launch(), &gates[1..], false));
        events.extend((0..MAX_BACKLOG).map(|_| queue.enqueue(launch(), &[], false)));
        gates[0].progress.resolve(CL_COMPLETE);
        events[0].progress.await_record();

        let last = queue.enqueue(launch(), &[], false);
        assert!(events[0].progress.is_over());
        gates[1].progress.resolve(CL_COMPLETE);
        last.wait();
        stop(scheduler, &events);
    });
}

#[test]
fn several_threads_wait_along_one_chain() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(2));
        let mut queues = [(); 2].map(|()| Queue::new(&scheduler));
        let stand_in = Event::user(&scheduler);
        let mut events = vec![stand_in.clone()];
        for _ in 0..4 {
            let previous = &events[events.len() - 1..];
            let event = queues[below(2)].enqueue(any_order(), previous, false);
            events.push(event);
        }
        let waiters = [(); 4].map(|()| {
            let event = events[below(events.len())].clone();
            thread::spawn(move || event.wait())
        });
        let signal = Queue::new(&scheduler).enqueue(launch(), &[], false);
        signal.progress.lead(stand_in.progress);
        for waiter in waiters {
            assert!(waiter.join().unwrap() <= CL_COMPLETE);
        }
        events[4].wait();
        stop(scheduler, &events);
    });
}

#[test]
fn a_lost_device_fails_the_commands_behind_a_user_event() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(2));
        let (mut queue, gate) = (Queue::new(&scheduler), Event::user(&scheduler));
        let theirs = scheduler.clone();
        let loser = thread::spawn(move || {
            theirs.device().is_lost.store(true, SeqCst);
            theirs.notice_loss();
        });
        let first = queue.enqueue(launch(), &[], false);
        let blocked = queue.enqueue(launch(), &[gate], chance(2));
        assert_eq!(blocked.wait(), CL_OUT_OF_RESOURCES);
        assert!(first.progress.is_over());
        loser.join().unwrap();
        stop(scheduler.clone(), &[first, blocked]);
        assert_eq!(scheduler.device().books().losses, 1);
    });
}

#[test]
fn a_command_whose_wait_fails_is_kept_until_its_batch_ends() {
    check(|| {
        let scheduler = Scheduler::new(Model::new(1));
        let mut queue = Queue::new(&scheduler);
        scheduler.device().cannot_wait.store(true, SeqCst);
        let first = queue.enqueue(launch(), &[], false);
        assert_eq!(first.wait(), CL_OUT_OF_RESOURCES);
        let second = queue.enqueue(launch(), &[], true);
        assert_eq!(second.progress.status(), CL_COMPLETE);
        stop(scheduler, &[first, second]);
    });
}
