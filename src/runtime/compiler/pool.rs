//! The running compilers. Each serves one request at a time, and there is at most one for each core.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::LazyLock;

use clast_binary::protocol::{self, Outcome, Request, Response};
use parking_lot::{Condvar, Mutex};

use super::spawn;
use crate::runtime::engine::Engine;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be started: {0}")]
    Start(std::io::Error),
    #[error("crashed or was killed")]
    Died,
    #[error("cannot be used: {0}")]
    Protocol(protocol::Error),
}

struct Pool {
    idle: Vec<UnixStream>,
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
    connection: Option<UnixStream>,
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
    fn ask(&mut self, connection: UnixStream, request: &Request) -> Result<Response, Fault> {
        let received = match protocol::send(&connection, request) {
            // A compiler from another build hangs up early, but its answer shows the mismatch.
            Ok(()) | Err(protocol::Error::Connection(_)) => {
                Engine::warm_up();
                protocol::receive(&connection)
            }
            Err(error) => Err(error),
        };
        let response: Response = received.map_err(|error| match error {
            protocol::Error::Connection(_) => Fault::Died,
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

pub fn ask(compiler: &Path, request: &Request) -> Result<Response, Fault> {
    let mut turn = Turn::wait();
    if let Some(connection) = turn.connection.take() {
        match turn.ask(connection, request) {
            // It may have been killed while it was idle, which is not this request's fault.
            Err(Fault::Died) => {}
            result => return result,
        }
    }
    log::debug!("starting {compiler:?}");
    turn.ask(spawn::start(compiler).map_err(Fault::Start)?, request)
}

/// Ends the compilers that have no work.
pub fn dismiss_idle() {
    POOL.lock().idle.clear();
}
