//! Tickets, which name batches of work on a device so that they can be waited for.

/// The most streams that a device has for commands.
pub const MAX_STREAMS: usize = 8;

/// A stream, and a batch's place in it. Serial 0 comes before every batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub stream: usize,
    pub serial: u64,
}

/// A set of tickets. Only the latest of each stream is kept, since it ends after the others.
#[derive(Clone, Default)]
pub struct Tickets(smallvec::SmallVec<[Ticket; 2]>);

impl Tickets {
    pub fn add(&mut self, ticket: Ticket) {
        match self.0.iter_mut().find(|one| one.stream == ticket.stream) {
            Some(known) => known.serial = known.serial.max(ticket.serial),
            None => self.0.push(ticket),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Ticket> {
        self.0.iter().copied()
    }
}

impl FromIterator<Ticket> for Tickets {
    fn from_iter<I: IntoIterator<Item = Ticket>>(tickets: I) -> Self {
        let mut all = Self::default();
        tickets.into_iter().for_each(|ticket| all.add(ticket));
        all
    }
}
