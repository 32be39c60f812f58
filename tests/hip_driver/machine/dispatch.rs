//! What the runtime and the hardware prepare before a wave's first instruction.

use crate::hostcall::Hostcalls;
use crate::loader::{Descriptor, Metadata, UserRegisters};
use crate::memory::Allocation;
use crate::target::Architecture;
use crate::wave::{EXEC, SCRATCH_RESOURCE, TTMP, Wave};

/// The most blocks that have started and not ended. A large GPU holds about as many.
pub const RESIDENT_BLOCKS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// In blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// In bytes.
    pub dynamic_lds: u32,
    /// The explicit arguments, each at its offset. The machine adds the hidden ones.
    pub arguments: &'a [u8],
}

pub struct Dispatch<'a> {
    pub launch: &'a Launch<'a>,
    pub name: &'a str,
    pub descriptor: &'a Descriptor,
    pub hostcalls: Option<Hostcalls>,
    kernarg: Vec<u8>,
    packet: Vec<u32>,
}

impl<'a> Dispatch<'a> {
    pub fn new(
        launch: &'a Launch<'a>,
        metadata: &'a Metadata,
        descriptor: &'a Descriptor,
    ) -> Result<Self, String> {
        let name = &metadata.name;
        check(launch, metadata, descriptor).map_err(|why| format!("kernel `{name}` {why}"))?;
        let mut dispatch = Self {
            launch,
            name,
            descriptor,
            hostcalls: None,
            kernarg: vec![0; (metadata.kernarg_size as usize).next_multiple_of(16)],
            packet: Vec::new(),
        };
        for argument in &metadata.arguments {
            let range = argument.offset as usize..argument.offset as usize + argument.size as usize;
            let hidden = argument
                .hidden()
                .map(|kind| dispatch.hidden(kind).to_le_bytes());
            let bytes = match &hidden {
                Some(bytes) => bytes.get(..range.len()),
                None => launch.arguments.get(range.clone()),
            };
            match (dispatch.kernarg.get_mut(range.clone()), bytes) {
                (Some(place), Some(bytes)) => place.copy_from_slice(bytes),
                _ => {
                    return Err(format!(
                        "kernel `{name}` lacks its argument at bytes {range:?}"
                    ));
                }
            }
        }
        dispatch.packet = dispatch.packet();
        Ok(dispatch)
    }

    fn hidden(&mut self, kind: &str) -> u64 {
        let axis = |name| ["x", "y", "z"].iter().position(|&each| each == name);
        match kind
            .rsplit_once('_')
            .map(|(what, last)| (what, last, axis(last)))
        {
            Some(("block_count", _, Some(axis))) => self.launch.grid[axis].into(),
            Some(("group_size", _, Some(axis))) => self.launch.block[axis].into(),
            Some(("grid", "dims", _)) => 3,
            Some(("dynamic_lds", "size", _)) => self.launch.dynamic_lds.into(),
            Some(("hostcall", "buffer", _)) => {
                let waves = RESIDENT_BLOCKS * self.waves();
                self.hostcalls.insert(Hostcalls::new(waves)).address()
            }
            // HIP's grids have no offset and no remainder. The rest are pointers that stay null.
            _ => 0,
        }
    }

    /// HSA's kernel dispatch packet.
    fn packet(&self) -> Vec<u32> {
        let Launch { grid, block, .. } = *self.launch;
        let mut packet = vec![2 | 3 << 16, block[0] | block[1] << 16, block[2]];
        packet.extend([0, 1, 2].map(|axis| grid[axis] * block[axis]));
        packet.extend([self.descriptor.scratch, self.lds() as u32, 0, 0]);
        packet.extend(words(self.kernarg.as_ptr() as u64));
        packet.resize(16, 0);
        packet
    }

    pub fn allocations(&mut self) -> impl Iterator<Item = Allocation> {
        let constants = [
            Allocation::of(&mut self.kernarg, false),
            Allocation::of(&mut self.packet, false),
        ];
        constants
            .into_iter()
            .chain(self.hostcalls.as_mut().map(Hostcalls::allocation))
    }

    /// In bytes, for a block. The hardware gives whole words, which an atomic on a byte needs.
    pub fn lds(&self) -> usize {
        (self.descriptor.static_lds + self.launch.dynamic_lds).next_multiple_of(4) as usize
    }

    /// In a block.
    pub fn waves(&self) -> usize {
        self.threads().div_ceil(self.descriptor.lanes)
    }

    fn threads(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }

    pub fn start(&self, block: [u32; 3], number: usize) -> Wave {
        let descriptor = self.descriptor;
        let mut wave = Wave::new(descriptor);
        let user = self.user_registers();
        wave.scalars[..user.len()].copy_from_slice(&user);

        let ids = (0..3)
            .filter(|&axis| descriptor.has_block_id[axis])
            .map(|axis| block[axis]);
        let system = ids.chain(descriptor.has_scratch_offset.then_some(0));
        let registers = wave.scalars[descriptor.first_system_register..].iter_mut();
        registers
            .zip(system)
            .for_each(|(register, value)| *register = value);
        if descriptor.architecture == Architecture::Rdna4 {
            let ids = [block[1] | block[2] << 16, (number as u32) << 25, block[0]];
            wave.scalars[TTMP + 7..][..3].copy_from_slice(&ids);
        }

        // All five chips pack a thread's ids into one register.
        let first = number * descriptor.lanes;
        let count = descriptor.lanes.min(self.threads() - first);
        let [width, height, _] = self.launch.block;
        let wanted = u32::MAX >> (32 - 10 * descriptor.thread_ids.min(3));
        for (packed, thread) in wave.vectors[0][..count].iter_mut().zip(first as u32..) {
            let row = thread / width;
            let [x, y, z] = [thread % width, row % height, row / height];
            *packed = (x | y << 10 | z << 20) & wanted;
        }
        wave.scalars[EXEC..][..2].copy_from_slice(&words(u64::MAX >> (64 - count)));
        wave
    }

    fn user_registers(&self) -> Vec<u32> {
        let mut values = Vec::new();
        for wanted in &self.descriptor.user_registers {
            values.extend(match wanted {
                UserRegisters::PrivateSegmentBuffer => SCRATCH_RESOURCE.to_vec(),
                UserRegisters::DispatchPointer => words(self.packet.as_ptr() as u64).to_vec(),
                UserRegisters::KernargPointer => words(self.kernarg.as_ptr() as u64).to_vec(),
                UserRegisters::PrivateSegmentSize => vec![self.descriptor.scratch],
                UserRegisters::QueuePointer
                | UserRegisters::DispatchId
                | UserRegisters::FlatScratchInit => vec![0, 0],
            });
        }
        let (arguments, preloaded) = (self.kernarg.as_chunks().0, &self.descriptor.preloaded);
        let preloaded = arguments.iter().take(preloaded.end).skip(preloaded.start);
        values.extend(preloaded.map(|&word| u32::from_le_bytes(word)));
        values.truncate(self.descriptor.first_system_register);
        values
    }
}

fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn check(launch: &Launch<'_>, metadata: &Metadata, descriptor: &Descriptor) -> Result<(), String> {
    let Launch { grid, block, .. } = *launch;
    let threads: u128 = block.map(u128::from).iter().product();
    let has_size = |axis: usize| {
        grid[axis]
            .checked_mul(block[axis])
            .is_some_and(|size| size > 0)
    };
    let lds = u64::from(descriptor.static_lds) + u64::from(launch.dynamic_lds);
    let (most_threads, most_lds) = (metadata.max_threads, descriptor.architecture.lds());
    Err(match metadata.block {
        _ if !(0..3).all(has_size) => format!("cannot have {grid:?} blocks of {block:?} threads"),
        _ if threads > most_threads.into() => {
            format!("takes at most {most_threads} threads in a block, and not {threads}")
        }
        Some(wanted) if wanted != block => format!("takes blocks of {wanted:?}, and not {block:?}"),
        _ if lds > most_lds => format!("needs {lds} bytes of LDS, and a block has {most_lds}"),
        _ if !descriptor.has_ieee_floats => "asks for a float mode that the machine lacks".into(),
        _ => return Ok(()),
    })
}
