//! Replays a command buffer. A *script* is a snapshot of its commands, which later updates leave
//! unchanged.
//!
//! Consecutive launches become a Vulkan secondary command buffer, so replaying them costs the host
//! one step for each memory object rather than for each launch. The commands run in the order that
//! they were recorded, which satisfies every sync point, with barriers only where accesses collide.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use clast_binary::signature::Access;

use crate::error::Result;
use crate::lock::{Mutex, rank};
use crate::runtime::engine::command::{Addresses, Command, Needs};
use crate::runtime::launch::{Launch, Plan, Resources};
use crate::runtime::memory::{Bound, Memory};
use crate::ticket::Tickets;
use crate::vulkan::cost::{BATCH_TIME, Cost, Forecast, Load, Timings};
use crate::vulkan::{Live, PerDevice, Sequence};

/// Fewer launches than this are recorded anew each time.
const SHORTEST_RUN: usize = 4;
/// It bounds what an update to one launch records again.
const LONGEST_RUN: usize = 256;
/// A replay that has recorded this many nanoseconds of work lets the device catch up.
const MOST_AT_ONCE: u64 = 8 * BATCH_TIME;

/// Makes the command for one replay.
pub type Maker = Arc<dyn Fn() -> Box<dyn Command> + Send + Sync>;

#[derive(Clone)]
pub enum Step {
    Launch(Arc<Plan>),
    Other(Maker),
}

pub struct Script {
    parts: Vec<Part>,
    has_launches: bool,
}

enum Part {
    Run(Arc<Run>),
    Single(Maker),
}

/// Consecutive launches that are [repeatable](Plan::is_repeatable).
struct Run {
    plans: Vec<Arc<Plan>>,
    /// Each object once, with all that the launches may do to it.
    memory: Vec<(Arc<Memory>, Option<Access>)>,
    addresses: Addresses,
    /// The time of all the launches together.
    cost: PerDevice<Arc<Cost>>,
    recorded: PerDevice<Arc<Mutex<Option<Arc<Recorded>>, rank::Recording>>>,
}

struct Recorded {
    sequence: Arc<Sequence>,
    /// Where each of the run's memory objects was.
    places: Vec<(u64, u64)>,
    /// What a replay on another stream must follow.
    setup: Tickets,
    _resources: Vec<Resources>,
}

impl Script {
    /// It shares with `earlier` the runs that have not changed.
    pub fn new(steps: &[Step], earlier: Option<&Self>) -> Self {
        let repeatable = |step: &Step| match step {
            Step::Launch(plan) if plan.is_repeatable() => Some(plan.clone()),
            _ => None,
        };
        let groups = steps.chunk_by(|a, b| repeatable(a).is_some() && repeatable(b).is_some());
        let mut parts = Vec::new();
        for group in groups.flat_map(|group| group.chunks(LONGEST_RUN)) {
            if group.len() < SHORTEST_RUN {
                parts.extend(group.iter().cloned().map(|step| match step {
                    Step::Launch(plan) => {
                        Part::Single(Arc::new(move || Box::new(Launch::new(plan.clone()))))
                    }
                    Step::Other(make) => Part::Single(make),
                }));
                continue;
            }
            let plans: Vec<_> = group.iter().filter_map(repeatable).collect();
            let same = |run: &Run| {
                run.plans
                    .iter()
                    .map(Arc::as_ptr)
                    .eq(plans.iter().map(Arc::as_ptr))
            };
            parts.push(Part::Run(
                match earlier.and_then(|earlier| earlier.parts.get(parts.len())) {
                    Some(Part::Run(run)) if same(run) => run.clone(),
                    _ => Arc::new(Run::new(plans)),
                },
            ));
        }
        let has_launches = steps.iter().any(|step| matches!(step, Step::Launch(_)));
        Self {
            parts,
            has_launches,
        }
    }
}

impl Run {
    fn new(plans: Vec<Arc<Plan>>) -> Self {
        let mut memory: Vec<(Arc<Memory>, Option<Access>)> = Vec::new();
        let mut positions = HashMap::new();
        for (object, access) in plans.iter().flat_map(|plan| plan.memory().flatten()) {
            let position = *positions.entry(Arc::as_ptr(object)).or_insert_with(|| {
                memory.push((object.clone(), None));
                memory.len() - 1
            });
            let all = &mut memory[position].1;
            *all = match (*all, access) {
                (Some(a), Some(b)) if a != b => Some(Access::ReadWrite),
                (a, b) => a.or(b),
            };
        }
        let mut addresses = Addresses::default();
        (plans.iter()).for_each(|plan| plan.note_addresses(&mut addresses));
        addresses.named.sort_unstable();
        addresses.named.dedup();
        Self {
            plans,
            memory,
            addresses,
            cost: PerDevice::default(),
            recorded: PerDevice::default(),
        }
    }

    /// How long it should take, if it is known to be short enough for one batch.
    fn estimate(&self, live: &Live, cost: &Cost) -> Result<Option<u64>> {
        let mut timings = cost.timings();
        match timings.estimate(Load::default()) {
            Some(time @ ..=BATCH_TIME) => return Ok(Some(time)),
            Some(_) => {
                // The launches now run one by one, which renews their own times.
                *timings = Timings::default();
                return Ok(None);
            }
            None => drop(timings),
        }
        let mut sum = 0u64;
        for plan in &self.plans {
            sum = sum.saturating_add(plan.estimate(live)?.unwrap_or(u64::MAX));
            if sum > BATCH_TIME {
                return Ok(None);
            }
        }
        Ok(Some(sum))
    }

    /// Records it as one sequence, unless that might take too long.
    fn execute(&self, live: &Live) -> Result<Option<Arc<Recorded>>> {
        let cost = &(self.cost).get_or_try_init(live, || Result::<_>::Ok(Arc::default()))?;
        let Some(time) = self.estimate(live, cost)? else {
            return Ok(None);
        };
        let (recorded, load) = (self.bind(live)?, Load::default());
        let forecast = Forecast {
            cost,
            load,
            time,
            is_wide: true,
        };
        live.stream().record_timed(forecast, |recorder| {
            recorder.execute(&recorded.sequence);
            Ok(())
        })?;
        Ok(Some(recorded))
    }

    /// The sequence for this device. It is recorded again if a memory object has moved.
    fn bind(&self, live: &Live) -> Result<Arc<Recorded>> {
        let place = |(memory, access): &(Arc<Memory>, Option<Access>)| {
            Ok(match memory.bind(live, *access)? {
                Bound::Buffer(buffer) => (buffer.id(), buffer.address()),
                Bound::Texels(view) => (view.buffer().id(), view.buffer().address()),
                Bound::Image(image) => (image.used(Access::Read).id, 0),
            })
        };
        let places = self.memory.iter().map(place).collect::<Result<Vec<_>>>()?;
        let known = self
            .recorded
            .get_or_try_init(live, || Result::<_>::Ok(Arc::default()))?;
        let mut known = known.lock();
        if let Some(recorded) = known.as_ref().filter(|recorded| recorded.places == places) {
            recorded.setup.iter().for_each(|ticket| live.follow(ticket));
            return Ok(recorded.clone());
        }
        let mut resources: Vec<_> = self.plans.iter().map(|_| Resources::default()).collect();
        let sequence = Sequence::new(live, |sequence| {
            let mut launches = self.plans.iter().zip(&mut resources);
            launches.try_for_each(|(plan, resources)| plan.record(live, Some(sequence), resources))
        })?;
        let recorded = Recorded {
            setup: resources.iter().flat_map(|one| one.setup.iter()).collect(),
            sequence,
            places,
            _resources: resources,
        };
        Ok(known.insert(Arc::new(recorded)).clone())
    }
}

enum Item {
    Run(Arc<Run>),
    Command(Box<dyn Command>),
}

pub struct Replay {
    script: Arc<Script>,
    to_do: VecDeque<Item>,
    sequences: Vec<Arc<Recorded>>,
    /// The commands that have run, and how many of them have finished.
    started: Vec<Box<dyn Command>>,
    finished: usize,
    needs: Needs,
    affects_host: bool,
}

impl Replay {
    /// What a command needs depends on the staging memory that is left, so they are all made now.
    pub fn new(script: Arc<Script>) -> Self {
        let item = |part: &Part| match part {
            Part::Run(run) => Item::Run(run.clone()),
            Part::Single(make) => Item::Command(make()),
        };
        let to_do: VecDeque<_> = script.parts.iter().map(item).collect();
        let waits = |item: &Item| matches!(item, Item::Command(one) if one.needs() != Needs::Order);
        Self {
            needs: match to_do.iter().any(waits) {
                true => Needs::Completion,
                false => Needs::Order,
            },
            to_do,
            script,
            sequences: Vec::new(),
            started: Vec::new(),
            finished: 0,
            affects_host: false,
        }
    }

    fn is_within_a_command(&self) -> bool {
        self.started.last().is_some_and(|last| last.has_more())
    }

    fn run_last(&mut self, live: &Live) -> Result<()> {
        let command = self.started.last_mut().expect("the caller has started one");
        let outcome = command.run(live);
        self.affects_host |= command.affects_host();
        self.finished = self.finished.min(self.started.len() - 1);
        outcome
    }

    fn start(&mut self, live: &Live, item: Item) -> Result<()> {
        match item {
            Item::Run(run) => {
                if let Some(recorded) = run.execute(live)? {
                    self.sequences.push(recorded);
                    return Ok(());
                }
                for plan in run.plans.iter().rev() {
                    let launch = Box::new(Launch::new(plan.clone()));
                    self.to_do.push_front(Item::Command(launch));
                }
                Ok(())
            }
            Item::Command(command) => {
                let waited = match command.needs() {
                    Needs::Order => Ok(()),
                    _ => (live.wait_for_recorded().map_err(Into::into))
                        .and_then(|()| self.finish(live)),
                };
                self.started.push(command);
                waited.and_then(|()| self.run_last(live))
            }
        }
    }
}

impl Command for Replay {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn note_addresses(&self, addresses: &mut Addresses) {
        for item in &self.to_do {
            match item {
                Item::Run(run) => {
                    addresses.named.extend_from_slice(&run.addresses.named);
                    addresses.any |= run.addresses.any;
                }
                Item::Command(command) => command.note_addresses(addresses),
            }
        }
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        if self.is_within_a_command() {
            self.run_last(live)?;
        }
        while !self.is_within_a_command()
            && live.forecast() < MOST_AT_ONCE
            && let Some(item) = self.to_do.pop_front()
        {
            self.start(live, item)?;
            if !self.to_do.is_empty() {
                live.stream().pace();
            }
        }
        Ok(())
    }

    fn has_more(&self) -> bool {
        !self.to_do.is_empty() || self.is_within_a_command()
    }

    fn affects_host(&self) -> bool {
        self.affects_host
    }

    fn finish(&mut self, live: &Live) -> Result<()> {
        let first = std::mem::replace(&mut self.finished, self.started.len());
        (self.started[first..].iter_mut()).try_for_each(|command| command.finish(live))
    }

    fn kernel_name(&self) -> Option<&str> {
        self.script.has_launches.then_some("command buffer")
    }
}
