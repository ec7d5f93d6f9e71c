//! One running compiler: its socket, and the end of what it writes to its standard error.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use clast_binary::protocol::{self, Request, Response};

/// How much of the standard error is kept.
const KEPT_BYTES: usize = 2048;

pub struct Connection {
    socket: UnixStream,
    /// `None` once it has ended.
    errors: Option<PipeReader>,
    /// The end of what has come from `errors` since the last answer.
    said: Vec<u8>,
    patience: Duration,
}

impl Connection {
    /// A compiler that does not move for `patience` gives [`ErrorKind::WouldBlock`].
    pub fn new(socket: UnixStream, errors: PipeReader, patience: Duration) -> io::Result<Self> {
        socket.set_write_timeout(Some(patience))?;
        Ok(Self {
            socket,
            errors: Some(errors),
            said: Vec::new(),
            patience,
        })
    }

    pub fn send(&self, request: &Request) -> Result<(), protocol::Error> {
        protocol::send(&self.socket, request)
    }

    pub fn receive(&mut self) -> Result<Response, protocol::Error> {
        let response = protocol::receive(&mut *self)?;
        self.said.clear();
        Ok(response)
    }

    /// What a compiler that gave no answer wrote last.
    pub fn last_words(&self) -> String {
        String::from_utf8_lossy(&self.said).trim().to_owned()
    }

    /// Waits until the socket can be read. It empties the pipe meanwhile, or the compiler could block.
    fn await_socket(&mut self) -> io::Result<()> {
        let deadline = Instant::now() + self.patience;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let errors = self.errors.as_ref().map_or(-1, AsRawFd::as_raw_fd);
            let mut watched = [self.socket.as_raw_fd(), errors].map(|fd| libc::pollfd {
                fd,
                events: libc::POLLIN,
                revents: 0,
            });
            // SAFETY: the array has two entries, and a negative descriptor is ignored.
            if unsafe { libc::poll(watched.as_mut_ptr(), 2, left.as_millis() as _) } < 0 {
                match io::Error::last_os_error() {
                    error if error.kind() == ErrorKind::Interrupted => continue,
                    error => return Err(error),
                }
            }
            // The pipe comes first, so that it is empty by the time that the socket's end is seen.
            match watched.map(|one| one.revents != 0) {
                [_, true] => self.listen()?,
                [true, false] => return Ok(()),
                [false, false] => {}
            }
        }
        Err(ErrorKind::WouldBlock.into())
    }

    fn listen(&mut self) -> io::Result<()> {
        let mut bytes = [0; KEPT_BYTES];
        match self
            .errors
            .as_ref()
            .map_or(Ok(0), |mut pipe| pipe.read(&mut bytes))?
        {
            0 => self.errors = None,
            count => self.said.extend(&bytes[..count]),
        }
        self.said
            .drain(..self.said.len().saturating_sub(KEPT_BYTES));
        Ok(())
    }
}

impl Read for Connection {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.await_socket()?;
        self.socket.read(bytes)
    }
}
