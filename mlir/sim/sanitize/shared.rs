//! The shadow of a block's shared memory.

use super::{Clocks, Hazard, Party, byte_mask, words};

/// The time of an asynchronous copy that has not been waited for.
const IN_FLIGHT: u32 = u32::MAX;

pub struct SharedShadow {
    /// One for each 16 bytes.
    chunks: Vec<Chunk>,
    /// The last write to each word of each chunk. Most reads need not look here.
    writes: Vec<[Record; 4]>,
}

#[derive(Clone, Copy, Default)]
struct Chunk {
    latest_write: u32,
    initialised: u16,
    /// Two, so that a writer that was itself a reader still finds another.
    reads: [Record; 2],
}

#[derive(Clone, Copy, Default)]
struct Record {
    time: u32,
    site: u32,
    /// With the flags below.
    thread: u16,
    bytes: u16,
}

const STRONG: u16 = 1 << 15;
/// Several threads wrote this same value, so a reader may rely on any of them.
const AGREED: u16 = 1 << 14;

impl Record {
    #[inline(always)]
    fn new(party: Party, time: u32, bytes: u16) -> Self {
        let thread = party.thread as u16 | if party.is_strong { STRONG } else { 0 };
        let site = party.site;
        Self {
            time,
            site,
            thread,
            bytes,
        }
    }

    #[inline(always)]
    fn thread(self) -> u32 {
        (self.thread & !(STRONG | AGREED)).into()
    }

    #[inline(always)]
    fn conflicts(self, clocks: &Clocks, party: Party, bytes: u16) -> bool {
        self.bytes & bytes != 0
            && (self.time == IN_FLIGHT || !clocks.knows(party.thread, self.thread(), self.time))
            && !(party.is_strong && self.thread & STRONG != 0)
    }

    #[cold]
    fn hazard(self, was_write: bool) -> Hazard {
        let (site, thread, block) = (self.site, self.thread(), None);
        match self.time {
            IN_FLIGHT => Hazard::InFlight { site },
            _ => Hazard::Race {
                site,
                thread,
                block,
                was_write,
            },
        }
    }
}

impl SharedShadow {
    pub fn new(bytes: usize) -> Self {
        Self {
            chunks: vec![Chunk::default(); bytes.div_ceil(16)],
            writes: vec![Default::default(); bytes.div_ceil(16)],
        }
    }

    pub fn start_block(&mut self, keeps_time: bool) {
        if !keeps_time {
            *self = Self::new(self.chunks.len() * 16);
        }
        self.chunks
            .iter_mut()
            .for_each(|chunk| chunk.initialised = 0);
    }

    #[inline(always)]
    pub fn read(
        &mut self,
        clocks: &Clocks,
        party: Party,
        offset: usize,
        width: usize,
    ) -> Result<(), Hazard> {
        let (chunk, bytes) = (&mut self.chunks[offset / 16], byte_mask(offset, width));
        if chunk.latest_write >= clocks.floor {
            for write in &self.writes[offset / 16][words(offset, width)] {
                if write.conflicts(clocks, party, bytes) && write.thread & AGREED == 0 {
                    return Err(write.hazard(true));
                }
            }
        }
        let first = chunk.reads[0];
        let first_is_spent = clocks.knows(party.thread, first.thread(), first.time);
        chunk.reads[usize::from(!first_is_spent)] = Record::new(party, clocks.now, bytes);
        match chunk.initialised & bytes == bytes {
            true => Ok(()),
            false => Err(Hazard::Uninitialised),
        }
    }

    /// A read of 16 bytes by an asynchronous operation that was issued at `issued`.
    #[inline(always)]
    pub fn late_read(
        &mut self,
        clocks: &Clocks,
        party: Party,
        offset: usize,
        issued: u32,
    ) -> Result<(), Hazard> {
        if self.chunks[offset / 16].latest_write >= issued {
            let mut writes = self.writes[offset / 16].iter();
            if let Some(&Record { site, .. }) =
                writes.find(|w| (issued..IN_FLIGHT).contains(&w.time))
            {
                return Err(Hazard::Overwritten { site });
            }
        }
        self.read(clocks, party, offset, 16)
    }

    /// A write that `changes` nothing races with nothing.
    #[inline(always)]
    pub fn write(
        &mut self,
        clocks: &Clocks,
        party: Party,
        offset: usize,
        width: usize,
        changes: bool,
    ) -> Result<(), Hazard> {
        let bytes = byte_mask(offset, width);
        let mut record = Record::new(party, clocks.now, bytes);
        if let Some((other, was_write)) = self.conflict(clocks, party, offset, width) {
            if changes || other.time == IN_FLIGHT {
                return Err(other.hazard(was_write));
            }
            record.thread |= AGREED;
        }
        self.record_write(record, offset, width);
        self.chunks[offset / 16].initialised |= bytes;
        Ok(())
    }

    /// An access by another block of the cluster, whose order this shadow cannot judge.
    pub fn visit(&mut self, offset: usize, width: usize, is_write: bool) -> Result<(), Hazard> {
        let (chunk, bytes) = (&mut self.chunks[offset / 16], byte_mask(offset, width));
        chunk.initialised |= if is_write { bytes } else { 0 };
        let mut writes = self.writes[offset / 16][words(offset, width)].iter();
        match writes.find(|write| write.time == IN_FLIGHT) {
            Some(copy) => Err(copy.hazard(true)),
            None if chunk.initialised & bytes != bytes => Err(Hazard::Uninitialised),
            None => Ok(()),
        }
    }

    /// An asynchronous copy may write at any time from its issue on. One that `is_visitor` comes
    /// from another block, and is taken to be in order.
    #[inline(always)]
    pub fn begin_copy(
        &mut self,
        clocks: &Clocks,
        party: Party,
        offset: usize,
        width: usize,
        is_visitor: bool,
    ) -> Result<(), Hazard> {
        // Threads may copy the same data to one place, and the data is not known yet.
        let is_fault = |&(other, _): &(Record, bool)| other.time != IN_FLIGHT && !is_visitor;
        if let Some((other, was_write)) =
            self.conflict(clocks, party, offset, width).filter(is_fault)
        {
            return Err(other.hazard(was_write));
        }
        self.record_write(
            Record::new(party, IN_FLIGHT, byte_mask(offset, width)),
            offset,
            width,
        );
        Ok(())
    }

    #[inline(always)]
    pub fn end_copy(&mut self, clocks: &Clocks, party: Party, offset: usize, width: usize) {
        let bytes = byte_mask(offset, width);
        self.record_write(Record::new(party, clocks.now, bytes), offset, width);
        self.chunks[offset / 16].initialised |= bytes;
    }

    /// An access that a write conflicts with, and whether that was a write too.
    #[inline(always)]
    fn conflict(
        &self,
        clocks: &Clocks,
        party: Party,
        offset: usize,
        width: usize,
    ) -> Option<(Record, bool)> {
        let chunk = &self.chunks[offset / 16];
        let conflicts =
            |record: &&Record| record.conflicts(clocks, party, byte_mask(offset, width));
        if let Some(&read) = chunk.reads.iter().find(conflicts) {
            return Some((read, false));
        } else if chunk.latest_write < clocks.floor {
            return None;
        }
        let writes = &self.writes[offset / 16][words(offset, width)];
        writes.iter().find(conflicts).map(|&write| (write, true))
    }

    #[inline(always)]
    fn record_write(&mut self, record: Record, offset: usize, width: usize) {
        let writes = &mut self.writes[offset / 16];
        for word in words(offset, width) {
            writes[word] = record;
        }
        self.chunks[offset / 16].latest_write = writes.iter().fold(0, |t, write| write.time.max(t));
    }
}
