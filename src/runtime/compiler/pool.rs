//! The running compilers. Each serves one request at a time, and there is at most one for each core.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use clast_binary::limits::MAX_COMPILE_TIME;
use clast_binary::protocol::{self, Outcome, Request, Response};
use parking_lot::{Condvar, Mutex};

use super::connection::Connection;
use super::spawn;

/// The compiler keeps its time limit itself. This is for one that is stopped or stuck.
const PATIENCE: Duration = MAX_COMPILE_TIME.saturating_add(Duration::from_secs(30));

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be started: {0}")]
    Start(io::Error),
    /// With the end of its standard error.
    #[error("crashed or was killed{}", quote(.0))]
    Died(String),
    #[error("gave no answer in {} seconds", PATIENCE.as_secs())]
    Silent,
    #[error("cannot be used: {0}")]
    Protocol(protocol::Error),
}

fn quote(last_words: &str) -> String {
    match last_words {
        "" => String::new(),
        _ => format!(", and its last output was:\n{last_words}"),
    }
}

struct Pool {
    idle: Vec<Connection>,
    busy: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    busy: 0,
});
static TURN_ENDED: Condvar = Condvar::new();
static MAX_BUSY: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// The right to keep one compiler busy.
struct Turn {
    connection: Option<Connection>,
}

impl Turn {
    fn wait() -> Self {
        let mut pool = POOL.lock();
        TURN_ENDED.wait_while(&mut pool, |pool| pool.busy >= *MAX_BUSY);
        pool.busy += 1;
        let connection = pool.idle.pop();
        Self { connection }
    }

    /// Keeps the connection only if it can serve another request.
    fn ask(
        &mut self,
        mut connection: Connection,
        request: &Request,
        meanwhile: &dyn Fn(),
    ) -> Result<Response, Fault> {
        let received = match connection.send(request) {
            // A compiler from another build hangs up early, but its answer shows the mismatch.
            Ok(()) | Err(protocol::Error::Connection(_)) => {
                meanwhile();
                connection.receive()
            }
            Err(error) => Err(error),
        };
        let response: Response = received.map_err(|error| match error {
            protocol::Error::Connection(error) => match error.kind() {
                ErrorKind::WouldBlock => Fault::Silent,
                _ => Fault::Died(connection.last_words()),
            },
            error => Fault::Protocol(error),
        })?;
        self.connection = (response.outcome != Outcome::Aborted).then_some(connection);
        Ok(response)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut pool = POOL.lock();
        pool.idle.extend(self.connection.take());
        pool.busy -= 1;
        TURN_ENDED.notify_one();
    }
}

pub fn ask(compiler: &Path, request: &Request, meanwhile: &dyn Fn()) -> Result<Response, Fault> {
    let mut turn = Turn::wait();
    if let Some(connection) = turn.connection.take() {
        match turn.ask(connection, request, meanwhile) {
            // It may have been killed while it was idle, which is not this request's fault.
            Err(Fault::Died(_)) => {}
            result => return result,
        }
    }
    turn.ask(connect(compiler).map_err(Fault::Start)?, request, meanwhile)
}

fn connect(compiler: &Path) -> io::Result<Connection> {
    log::debug!("starting {compiler:?}");
    let (socket, errors) = spawn::start(compiler)?;
    Connection::new(socket, errors, PATIENCE)
}

/// Ends the compilers that have no work.
pub fn dismiss_idle() {
    POOL.lock().idle.clear();
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use clast_binary::protocol::Job;
    use clast_binary::target::Target;

    use super::*;

    #[test]
    fn a_compiler_that_never_answers_is_given_up() {
        let (ours, _theirs) = UnixStream::pair().unwrap();
        let (errors, _writer) = io::pipe().unwrap();
        let ours = Connection::new(ours, errors, Duration::from_millis(1)).unwrap();
        let (target, job) = (Target::minimal(), Job::Inspect { spirv: Vec::new() });
        let mut turn = Turn::wait();
        let answer = turn.ask(ours, &Request { target, job }, &|| {});
        assert!(matches!(answer, Err(Fault::Silent)));
        assert!(turn.connection.is_none());
    }
}
