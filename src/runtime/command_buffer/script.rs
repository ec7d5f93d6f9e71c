//! A finalized command buffer's commands as they stand, and the command that replays them.
//!
//! Consecutive launches become a Vulkan secondary command buffer, so replaying them costs the host
//! one step for each memory object rather than for each launch. The commands run in the order that
//! they were recorded, which satisfies every sync point, with barriers only where accesses collide.

use std::collections::HashMap;
use std::sync::Arc;

use clast_binary::signature::Access;

use crate::error::Result;
use crate::lock::{Mutex, rank};
use crate::runtime::engine::command::{Command, Needs};
use crate::runtime::launch::{Launch, Plan, Resources};
use crate::runtime::memory::{Bound, Memory};
use crate::ticket::Tickets;
use crate::vulkan::{Live, PerDevice, Sequence};

/// Fewer launches than this are recorded anew each time.
const SHORTEST_RUN: usize = 4;
/// It bounds a submission's work, and what an update to one launch records again.
const LONGEST_RUN: usize = 256;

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
    affects_host: bool,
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
        let affects_host = plans.iter().any(|plan| plan.affects_host());
        Self {
            plans,
            memory,
            affects_host,
            recorded: PerDevice::default(),
        }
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

pub struct Replay {
    script: Arc<Script>,
    sequences: Vec<Arc<Recorded>>,
    /// One for each [`Part::Single`].
    commands: Vec<Box<dyn Command>>,
    /// How many of `commands` have run, and how many have finished.
    started: usize,
    finished: usize,
    affects_host: bool,
}

impl Replay {
    /// What a command needs depends on the staging memory that is left, so they are all made now.
    pub fn new(script: Arc<Script>) -> Self {
        let commands = script.parts.iter().filter_map(|part| match part {
            Part::Run(_) => None,
            Part::Single(make) => Some(make()),
        });
        Self {
            commands: commands.collect(),
            script,
            sequences: Vec::new(),
            started: 0,
            finished: 0,
            affects_host: false,
        }
    }
}

impl Command for Replay {
    fn needs(&self) -> Needs {
        match self.commands.iter().all(|one| one.needs() == Needs::Order) {
            true => Needs::Order,
            false => Needs::Completion,
        }
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let stream = live.stream();
        for (index, part) in self.script.clone().parts.iter().enumerate() {
            if index > 0 {
                stream.pace();
            }
            match part {
                Part::Run(run) => {
                    let recorded = run.bind(live)?;
                    self.sequences.push(recorded.clone());
                    self.affects_host |= run.affects_host;
                    stream.record(|recorder| {
                        recorder.execute(&recorded.sequence);
                        Ok(())
                    })?;
                }
                Part::Single(_) => {
                    if self.commands[self.started].needs() != Needs::Order {
                        live.wait_for_recorded()?;
                        self.finish(live)?;
                    }
                    let command = &mut self.commands[self.started];
                    self.started += 1;
                    let outcome = command.run(live);
                    self.affects_host |= command.affects_host();
                    outcome?;
                }
            }
        }
        Ok(())
    }

    fn affects_host(&self) -> bool {
        self.affects_host
    }

    fn finish(&mut self, live: &Live) -> Result<()> {
        let first = std::mem::replace(&mut self.finished, self.started);
        self.commands[first..self.started]
            .iter_mut()
            .try_for_each(|command| command.finish(live))
    }

    fn kernel_name(&self) -> Option<&str> {
        self.script.has_launches.then_some("command buffer")
    }
}
