//! The command that runs fresh programs for as long as it is asked to, and reduces those that fail.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::Parser;
use clast_harness::build_dir;

use super::generate::{Choice, Feature, generate};
use super::judge::{Failure, Judge, Kind};
use super::program::Program;
use super::reduce::reduce;
use super::tools::{kept_module, make_module};
use super::{quick_programs, worker};

/// The most programs for one worker, which pays once for its process and its context.
const BATCH: u64 = 64;
/// The most failures that one run reduces.
const MOST_REDUCED: usize = 3;

/// Runs random programs on clast and on the host, and compares the results.
#[derive(Parser)]
#[command(bin_name = "scripts/random")]
pub struct Hunt {
    /// Stop after this many programs
    #[arg(long)]
    count: Option<u64>,
    /// Stop after about this long [default: 60, without --count]
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// Stop at the first failure
    #[arg(long)]
    first: bool,
    /// The first program's seed [default: a fresh one]
    #[arg(long)]
    seed: Option<u64>,
    /// How many programs run at once [default: one for each processor]
    #[arg(long)]
    jobs: Option<u64>,
    /// Features that every program has
    #[arg(long, value_delimiter = ',', value_name = "FEATURES")]
    with: Vec<Feature>,
    /// Features that no program has
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "FEATURES",
        hide_possible_values = true
    )]
    without: Vec<Feature>,
    /// Run under the validation layer, and let lavapipe optimize its machine code
    #[arg(long)]
    thorough: bool,
    /// A program that takes longer counts as hanging
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    limit: u32,
    /// How long to reduce each of the first three failures; 0 for not at all
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    reduce: u64,
    /// Run nothing, but keep the SPIR-V modules for a machine without Clang: those of the seeded
    /// tests, or with --seed and --count those of such a run
    #[arg(long)]
    prepare: bool,
    /// Saved programs, to run in place of new ones
    files: Vec<PathBuf>,
    #[arg(long, hide = true)]
    describe: bool,
    #[arg(long, hide = true)]
    work: bool,
}

/// How far the jobs have come.
#[derive(Default)]
struct Progress {
    taken: u64,
    finished: u64,
    features: BTreeMap<Feature, u64>,
    failures: Vec<(PathBuf, Program, Failure)>,
}

impl Hunt {
    pub fn run(&self) -> ExitCode {
        if self.describe {
            worker::describe();
            return ExitCode::SUCCESS;
        }
        if self.work {
            worker::run(&self.files, self.limit);
            return ExitCode::SUCCESS;
        }
        // Each `clast-cc` is an orphan, and its time counts only if this process reaps it.
        // SAFETY: the call takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
        let judge = Judge::new(self.thorough);
        let choice = Choice {
            with: self.with.clone(),
            without: Vec::from_iter(self.without.iter().chain(judge.lacking.keys()).copied()),
        };
        if self.prepare {
            self.prepare(&judge, &choice);
            return ExitCode::SUCCESS;
        }

        let start = Instant::now();
        let progress = match self.files.is_empty() {
            true => self.run_fresh(&judge, &choice),
            false => self.run_saved(&judge),
        };
        let (seconds, processor_seconds) = (start.elapsed().as_secs(), processor_seconds());
        let failures = progress.failures.iter();
        let reducible = failures.filter(|(_, _, failure)| failure.kind != Kind::Invalid);
        for (path, program, failure) in reducible.take(MOST_REDUCED).filter(|_| self.reduce > 0) {
            self.reduce(&judge, path, program, failure);
        }
        progress.report(seconds, processor_seconds);
        ExitCode::from(u8::from(!progress.failures.is_empty()))
    }

    fn run_fresh(&self, judge: &Judge, choice: &Choice) -> Progress {
        let first_seed = self.seed.unwrap_or_else(|| fastrand::u64(1 << 20..1 << 40));
        let processors = thread::available_parallelism().map_or(1, |count| count.get() as u64);
        let jobs = self.jobs.unwrap_or(processors).max(1);
        println!("seeds from {first_seed}, in {jobs} jobs");
        let (start, progress) = (Instant::now(), Mutex::new(Progress::default()));
        let lock = || progress.lock().expect("no job has panicked");
        let job = || {
            loop {
                let seeds = {
                    let mut progress = lock();
                    let first = first_seed + progress.taken;
                    let count = self.next_batch(&progress, jobs, start.elapsed());
                    progress.taken += count;
                    first..first + count
                };
                if seeds.is_empty() {
                    return;
                }
                let made = seeds.clone().map(|seed| generate(seed, choice));
                let (programs, features): (Vec<_>, Vec<_>) = made.unzip();
                let verdicts = judge.run(&programs, self.limit, false);

                let mut progress = lock();
                for &feature in features.iter().flatten() {
                    *progress.features.entry(feature).or_default() += 1;
                }
                for ((seed, program), verdict) in seeds.zip(programs).zip(verdicts) {
                    progress.finished += 1;
                    if let Some(failure) = verdict {
                        let path = save(&seed.to_string(), &program);
                        let number = seed - first_seed + 1;
                        println!("program {number}, {}: {failure}", path.display());
                        progress.failures.push((path, program, failure));
                    }
                    if progress.finished.is_multiple_of(500) {
                        println!("{} programs so far", progress.finished);
                    }
                }
            }
        };
        thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(job))));
        progress.into_inner().expect("no job has panicked")
    }

    /// Batches start small, so that a common fault shows at once, and shrink towards the end.
    fn next_batch(&self, progress: &Progress, jobs: u64, elapsed: Duration) -> u64 {
        if self.first && !progress.failures.is_empty() {
            return 0;
        }
        let mut left = self.count.map_or(u64::MAX, |count| count - progress.taken);
        if let Some(time) = self.time.or(self.count.is_none().then_some(60)) {
            let time_left = Duration::from_secs(time).saturating_sub(elapsed);
            let rate = progress.finished.max(8 * jobs) as f64 / elapsed.as_secs_f64().max(1.0);
            left = left.min((time_left.as_secs_f64() * rate).ceil() as u64);
        }
        let grown = (progress.finished / jobs).clamp(8, BATCH);
        grown.min(left.div_ceil(jobs).max(4)).min(left)
    }

    fn run_saved(&self, judge: &Judge) -> Progress {
        let mut progress = Progress::default();
        for path in &self.files {
            let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let program = Program::parse(&text).expect("a program with its route and options");
            progress.finished += 1;
            if let Some(failure) = judge.run_one(&program, self.limit) {
                println!("{}: {failure}", path.display());
                progress.failures.push((path.clone(), program, failure));
            }
        }
        progress
    }

    fn reduce(&self, judge: &Judge, path: &Path, program: &Program, failure: &Failure) {
        let small = path.with_extension("small.cl");
        println!("reducing into {}", small.display());
        let keep = |program: &Program| {
            fs::write(&small, program.to_string()).expect("the reduced program's file");
        };
        let deadline = Instant::now() + Duration::from_secs(self.reduce);
        // Each step of a hang waits out the limit, and smaller programs need far less.
        let limit = match failure.kind {
            Kind::Hang => self.limit.min(5),
            _ => self.limit.min(30),
        };
        let reduced = reduce(program.clone(), |candidate| {
            let verdict = (Instant::now() < deadline).then(|| judge.run_one(candidate, limit));
            let fails = verdict.flatten().is_some_and(|new| failure.is_like(&new));
            // The best so far is there even if the user stops the run.
            fails.then(|| keep(candidate)).is_some()
        });
        keep(&reduced);
        let [before, after] = [program, &reduced].map(|program| program.body.lines().count());
        match judge.run_one(&reduced, self.limit) {
            Some(failure) => println!("from {before} lines to {after}: {failure}"),
            None => println!("from {before} lines to {after}, which passed when run again"),
        }
    }

    fn prepare(&self, judge: &Judge, choice: &Choice) {
        let programs = match self.seed.zip(self.count) {
            Some((seed, count)) => (seed..seed + count)
                .map(|seed| generate(seed, choice).0)
                .collect(),
            None => quick_programs(judge),
        };
        fs::create_dir_all(build_dir().join("differential/modules")).expect("a directory");
        let dir = tempfile::tempdir().expect("a temporary directory");
        let file = dir.path().join("program.cl");
        for program in programs.iter().filter(|program| program.route.spirv) {
            fs::write(&file, program.to_string()).expect("the program's file");
            for &part in program.route.parts() {
                make_module(program, part, &file, &kept_module(program, part)).expect("a module");
            }
        }
    }
}

impl Progress {
    fn report(&self, seconds: u64, processor_seconds: f64) {
        let count = |(feature, count): (&Feature, &u64)| format!("{feature:?} {count}");
        if !self.features.is_empty() {
            println!(
                "features: {}",
                Vec::from_iter(self.features.iter().map(count)).join(", ")
            );
        }
        let mut kinds = BTreeMap::<Kind, u64>::new();
        for (_, _, failure) in &self.failures {
            *kinds.entry(failure.kind).or_default() += 1;
        }
        for (kind, count) in kinds {
            println!("{kind}: {count}");
        }
        let (programs, failed) = (self.finished, self.failures.len());
        let each = processor_seconds / programs.max(1) as f64;
        println!(
            "{programs} programs, {failed} failed, in {seconds} s ({each:.2} s of processor time each)"
        );
    }
}

/// Keeps a program that failed.
pub fn save(name: &str, program: &Program) -> PathBuf {
    let dir = build_dir().join("differential");
    fs::create_dir_all(&dir).expect("a directory for the programs");
    let path = dir.join(format!("{name}.cl"));
    fs::write(&path, program.to_string()).expect("the program's file");
    path
}

/// Of this process and of its descendants that have ended. No job may be running.
fn processor_seconds() -> f64 {
    // A compiler ends soon after its worker.
    thread::sleep(Duration::from_millis(200));
    // SAFETY: the status may be null.
    while unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG | libc::__WALL) } > 0 {}
    let seconds = |who| {
        // SAFETY: `rusage` is plain data, which the call fills.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(who, &mut usage);
            usage
        };
        let times = [usage.ru_utime, usage.ru_stime];
        times
            .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
            .iter()
            .sum::<f64>()
    };
    seconds(libc::RUSAGE_SELF) + seconds(libc::RUSAGE_CHILDREN)
}
