//! The words in device memory through which kernels report a failed assert.
//!
//! A trap would be simpler, but Vulkan has none, and on CUDA it ruins the context for the rest of
//! the process.

use drykiln_manifest::{Assert, Variant};

use crate::{
    device::{Address, OFFSET_ALIGNMENT},
    error::{Error, Result},
    state::State,
};

/// One word for each kernel or site that has asserts, all in one buffer. They are 0 between calls.
#[derive(Default)]
pub(crate) struct StatusWords {
    buffer: Option<Address>,
    /// The host's copy of the buffer.
    bytes: Vec<u8>,
    /// Where each kernel's word lies.
    offsets: Vec<Option<usize>>,
    /// The kernels with asserts that this call has launched, in order, each with its word.
    launched: Vec<(usize, Word)>,
    /// Whether each kernel is among them.
    is_lent: Vec<bool>,
    /// Words for kernels that a loop launches again, made on first need. With one word for all its
    /// rounds, a kernel's later failure could hide the cause.
    spares: Option<Address>,
    spares_lent: usize,
    lends_spare: bool,
}

#[derive(Clone, Copy)]
enum Word {
    Own,
    Spare(usize),
}

const SPARES: usize = 4096;
const STRIDE: usize = OFFSET_ALIGNMENT as usize;

impl StatusWords {
    pub fn new(state: &mut State, variant: &Variant) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut reserve = || {
            let offset = bytes.len();
            bytes.resize(offset + STRIDE, 0);
            offset
        };
        let offsets: Vec<_> = (0..)
            .map_while(|number| variant.launched(number))
            .map(|(_, asserts)| (!asserts.is_empty()).then(&mut reserve))
            .collect();
        let buffer = (!bytes.is_empty()).then(|| state.upload(&bytes));
        Ok(Self {
            buffer: buffer.transpose()?,
            bytes,
            is_lent: vec![false; offsets.len()],
            offsets,
            ..Self::default()
        })
    }

    /// The address to pass to a launch of the kernel, if it takes one.
    pub fn lend(&mut self, kernel: usize) -> Option<Address> {
        let address = self.buffer? + self.offsets[kernel]? as u64;
        if std::mem::take(&mut self.lends_spare) {
            self.launched.push((kernel, Word::Spare(self.spares_lent)));
            self.spares_lent += 1;
            return Some(self.spares? + (STRIDE * (self.spares_lent - 1)) as u64);
        }
        if !std::mem::replace(&mut self.is_lent[kernel], true) {
            self.launched.push((kernel, Word::Own));
        }
        Some(address)
    }

    /// Has the next [`Self::lend`] give a word that no queued launch has. If there is none, it
    /// waits for them, and fails with their failure.
    pub fn set_aside(&mut self, kernel: usize, state: &mut State, variant: &Variant) -> Result<()> {
        if self.spares_lent == SPARES {
            return self.take(state, variant)?.map_or(Ok(()), Err);
        }
        // The replays of a captured call are looked for only in the kernels' own words.
        let needs_spare = self.is_lent[kernel] && !state.device.is_capturing();
        if needs_spare && self.spares.is_none() {
            self.spares = Some(state.upload(&vec![0; SPARES * STRIDE])?);
        }
        self.lends_spare = needs_spare;
        Ok(())
    }

    /// For launches that nobody has seen, as in a replay of the caller's graph.
    pub fn lend_all(&mut self) {
        for kernel in 0..self.offsets.len() {
            self.lend(kernel);
        }
    }

    /// Whether a launch has been lent a word since they were last read.
    pub fn is_in_use(&self) -> bool {
        !self.launched.is_empty()
    }

    /// Whether it can tell that no assert has failed, with no wait for the launches after them.
    pub fn pass_early(&mut self, state: &mut State) -> Result<bool> {
        let can_tell = self.spares_lent == 0 && state.device.asserts_early();
        let Some(buffer) = self.buffer.filter(|_| can_tell) else {
            return Ok(false);
        };
        state.device.read_after_asserts(buffer, &mut self.bytes)?;
        let have_passed = self.bytes.iter().all(|&byte| byte == 0);
        if have_passed {
            self.launched.clear();
            self.is_lent.fill(false);
        }
        Ok(have_passed)
    }

    /// The failed assert of the earliest launch that has one. Clears the words.
    pub fn take(&mut self, state: &mut State, variant: &Variant) -> Result<Option<Error>> {
        let Some(buffer) = self.buffer.filter(|_| !self.launched.is_empty()) else {
            return Ok(None);
        };
        state.device.read(buffer, &mut self.bytes)?;
        self.is_lent.fill(false);
        let mut spare_bytes = vec![0; STRIDE * self.spares_lent];
        let spares = self.spares.filter(|_| self.spares_lent > 0);
        spares.map_or(Ok(()), |spares| state.device.read(spares, &mut spare_bytes))?;
        self.spares_lent = 0;
        let failure = self.launched.drain(..).find_map(|(index, word)| {
            let word = match word {
                Word::Own => &self.bytes[self.offsets[index]?..],
                Word::Spare(number) => &spare_bytes[STRIDE * number..],
            };
            let number = u32::from_le_bytes(*word.first_chunk()?).checked_sub(1)?;
            let (kernel, asserts) = variant.launched(index)?;
            let name = &variant.kernels[kernel].name;
            Some(match asserts.get(number as usize) {
                Some(Assert { message, location }) => {
                    Error::failed(location.clone(), format!("{message} (in kernel `{name}`)"))
                }
                None => Error::Failed(format!("the status word of kernel `{name}` is corrupt")),
            })
        });
        if failure.is_some() {
            self.bytes.fill(0);
            state.device.write(buffer, &self.bytes)?;
            spare_bytes.fill(0);
            spares.map_or(Ok(()), |spares| state.device.write(spares, &spare_bytes))?;
            // A replay is in no order with the write.
            state.device.synchronize()?;
        }
        Ok(failure)
    }

    pub fn free(&mut self, state: &mut State) {
        for buffer in [self.buffer.take(), self.spares.take()]
            .into_iter()
            .flatten()
        {
            state.free(buffer);
        }
    }
}
