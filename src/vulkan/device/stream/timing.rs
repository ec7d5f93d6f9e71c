//! Measures from the host how long a stream's batches take, which later forecasts rest on.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::{State, Stream};
use crate::ticket::{Ticket, Tickets};
use crate::vulkan::clock;
use crate::vulkan::cost::{BATCH_TIME, own_time};

impl Stream<'_> {
    /// What a batch that is submitted now may have to wait for on other streams.
    pub(super) fn batches_ahead(self) -> Tickets {
        let is_other = |other: &Stream<'_>| other.timeline.index != self.timeline.index;
        let last_submitted = |other: Stream<'_>| Ticket {
            stream: other.timeline.index,
            serial: other.timeline.closed.load(Acquire),
        };
        let busy = self
            .live
            .streams()
            .filter(|other| is_other(other) && other.is_busy());
        busy.map(last_submitted).collect()
    }

    /// When a submitted batch ended, if it has and that is still known.
    fn end_of(self, serial: u64, now: u64) -> Option<u64> {
        let ends = &self.timeline.ends;
        match self.timeline.over.load(Acquire).checked_sub(serial) {
            Some(age) => {
                (age < ends.len() as u64).then(|| ends[serial as usize % ends.len()].load(Relaxed))
            }
            None => (self.read_counter() >= serial).then_some(now),
        }
    }

    /// Times the batches that have newly ended. Those that are seen at once count as one.
    pub(super) fn note_times(self, state: &mut State, signalled: u64) {
        let ended = (state.in_flight.iter_mut()).take_while(|(serial, _)| *serial <= signalled);
        let (mut first, ends) = (None, &self.timeline.ends);
        for (serial, batch) in ended.filter_map(|(serial, batch)| Some((*serial, batch.as_mut()?)))
        {
            let (now, ..) = first.get_or_insert_with(|| {
                (
                    clock::now(),
                    batch.submitted_at,
                    std::mem::take(&mut batch.ahead),
                )
            });
            ends[serial as usize % ends.len()].store(*now, Relaxed);
            state.bill.absorb(&mut batch.bill);
        }
        let Some((now, submitted_at, ahead)) = first else {
            return;
        };
        let start = submitted_at.max(std::mem::replace(&mut state.last_end, now));
        let elapsed = now.saturating_sub(start);
        if elapsed > BATCH_TIME / 2 {
            log::debug!("a submission took up to {} ms", elapsed / 1_000_000);
        }
        let end = |ticket: Ticket| {
            self.live
                .stream_at(ticket.stream)
                .end_of(ticket.serial, now)
        };
        let free_at = ahead.iter().filter_map(end).max().unwrap_or(start);
        state
            .bill
            .settle(own_time(elapsed, free_at.saturating_sub(start)));
    }
}
