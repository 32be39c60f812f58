//! The host's side of ockl's host calls, which carry `printf`.
//!
//! A wave pops a packet off the free stack, fills a slot for each lane, pushes the packet on the
//! ready stack, and sleeps until the host has cleared its flag. A message takes several packets.

use std::{convert::Infallible, io::Write};

use drykiln_sim::printf;
use rustc_hash::FxHashMap;

use crate::memory::Allocation;

// The words of the buffer. The doorbell is a signal with no mailbox, which raises no interrupt.
const HEADERS: usize = 0;
const PAYLOADS: usize = 1;
const DOORBELL: usize = 2;
const FREE_STACK: usize = 3;
const READY_STACK: usize = 4;
const INDEX_MASK: usize = 5;
const SIGNAL: usize = 8;
const FIRST_HEADER: usize = 16;

// The words of a packet's header. The last has the service, and the flag above it.
const NEXT: usize = 0;
const LANES: usize = 1;
const SERVICE: usize = 2;
const HEADER_WORDS: usize = 3;

const SLOT_WORDS: usize = 8;
const PAYLOAD_WORDS: usize = 64 * SLOT_WORDS;

// The first word of a slot has these flags, a length in words from bit 5, and an id from bit 8.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;

pub struct Hostcalls {
    /// The device writes these too.
    words: Vec<u64>,
    packets: usize,
    messages: FxHashMap<u64, Vec<u8>>,
    next_id: u64,
}

impl Hostcalls {
    /// ockl counts on a packet for each wave that may be running.
    pub fn new(waves: usize) -> Self {
        let packets = waves.next_power_of_two();
        let payloads = FIRST_HEADER + packets * HEADER_WORDS;
        let mut words = vec![0; payloads + packets * PAYLOAD_WORDS];
        for (field, word) in [
            (HEADERS, FIRST_HEADER),
            (PAYLOADS, payloads),
            (DOORBELL, SIGNAL),
        ] {
            words[field] = words[word..].as_ptr() as u64;
        }
        // A link is an index under a tag, which keeps the first packet's from being null.
        for packet in 1..packets {
            words[FIRST_HEADER + packet * HEADER_WORDS + NEXT] = (packets + packet - 1) as u64;
        }
        words[FREE_STACK] = 2 * packets as u64 - 1;
        words[INDEX_MASK] = packets as u64 - 1;
        Self {
            words,
            packets,
            messages: FxHashMap::default(),
            next_id: 0,
        }
    }

    pub fn address(&self) -> u64 {
        self.words.as_ptr() as u64
    }

    pub fn allocation(&mut self) -> Allocation {
        Allocation::of(&mut self.words, true)
    }

    /// Answers the packets that are ready, and says whether there were any.
    pub fn serve(&mut self, output: &mut dyn Write) -> bool {
        let mut link = std::mem::take(&mut self.words[READY_STACK]);
        let was_called = link != 0;
        while link != 0 {
            let packet = link as usize % self.packets;
            let header = FIRST_HEADER + packet * HEADER_WORDS;
            let payload = FIRST_HEADER + self.packets * HEADER_WORDS + packet * PAYLOAD_WORDS;
            for lane in crate::wave::each_lane(self.words[header + LANES]) {
                self.receive(payload + lane * SLOT_WORDS, output);
            }
            self.words[header + SERVICE] &= u64::from(u32::MAX);
            link = self.words[header + NEXT];
        }
        was_called
    }

    fn receive(&mut self, slot: usize, output: &mut dyn Write) {
        let (first, data) = self.words[slot..][..SLOT_WORDS].split_at_mut(1);
        let first = &mut first[0];
        if *first & BEGINS != 0 {
            self.next_id += 1;
            *first = *first & 0xff & !BEGINS | self.next_id << 8;
        }
        let (id, data) = (*first >> 8, &data[..(*first >> 5 & 7) as usize]);
        let message = self.messages.entry(id).or_default();
        message.extend(data.iter().flat_map(|word| word.to_le_bytes()));
        if *first & ENDS != 0 {
            // The first word names the stream.
            let mut values = Message {
                bytes: message,
                at: 8,
            };
            let Ok(text) = printf::format(&values.text(), &mut values);
            // As with C's `printf`, the kernel goes on whether or not the text arrives.
            _ = output.write_all(&text);
            self.messages.remove(&id);
        }
    }
}

/// Strings lie in place, and everything is padded to whole words.
struct Message<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Message<'_> {
    fn rest(&self) -> &[u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    fn text(&mut self) -> Vec<u8> {
        let text: Vec<u8> = self
            .rest()
            .iter()
            .copied()
            .take_while(|&byte| byte != 0)
            .collect();
        self.at += (text.len() + 1).next_multiple_of(8);
        text
    }
}

impl printf::Values for Message<'_> {
    type Error = Infallible;

    fn next(&mut self, _is_wide: bool) -> Result<u64, Infallible> {
        let word = self.rest().first_chunk().copied().unwrap_or_default();
        self.at += 8;
        Ok(u64::from_le_bytes(word))
    }

    /// What was taken for its address is its first word.
    fn string(&mut self, _address: u64) -> Result<Vec<u8>, Infallible> {
        self.at -= 8;
        Ok(self.text())
    }
}
