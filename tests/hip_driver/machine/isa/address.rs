//! Where each lane of a memory instruction goes, and whether it may.

use std::ops::Range;

use super::context::Context;
use super::decoder::Decoder;
use super::operand::Operand;
use crate::error::{FaultKind, Outcome, fail};
use crate::memory::Allocation;
use crate::waits::Queue;
use crate::wave::{LDS_APERTURE, Place, SCRATCH_APERTURE, SCRATCH_RESOURCE, Wave, each_lane};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy)]
enum Space {
    Flat,
    Global,
    Lds,
    Scratch,
    /// With the first register of its resource, which must be that of scratch or a raw one.
    Buffer(usize),
}

/// The sum of a part for each lane, one for the wave, and the instruction's own.
#[derive(Clone, Copy)]
pub struct Address {
    space: Space,
    vector: Operand,
    scalar: Place,
    pub offset: i64,
    /// Whether the counter of loads counts stores too.
    counts_stores: bool,
}

/// The host's address for each active lane.
pub struct Located {
    pub hosts: [*mut u8; 64],
    queue: Queue,
}

impl Address {
    /// `vector` comes before a store's data, and the other parts after it.
    pub fn decode(d: &mut Decoder<'_>, unit: &str, vector: Operand) -> Option<Self> {
        let space = match unit {
            "flat" => Space::Flat,
            "global" => Space::Global,
            "ds" => Space::Lds,
            "scratch" => Space::Scratch,
            "buffer" => {
                d.modifier("offen");
                Space::Buffer(d.operand()?.registers().start)
            }
            _ => return None,
        };
        let scalar = match space {
            Space::Flat | Space::Lds => Place::Constant(0),
            _ => d.operand()?.word(),
        };
        let offset = d.number("offset").unwrap_or(0);
        Some(Self {
            space,
            vector,
            scalar,
            offset,
            counts_stores: d.architecture().is_cdna(),
        })
    }

    /// As flat addresses.
    fn of_lanes(&self, wave: &Wave, size: usize) -> Outcome<[u64; 64]> {
        let (aperture, uniform) = match self.space {
            Space::Flat | Space::Global => (0, wave.get(self.scalar, 64, 0)),
            Space::Lds => (LDS_APERTURE, 0),
            Space::Scratch => (SCRATCH_APERTURE, wave.get(self.scalar, 32, 0)),
            // Its scalar part counts the bytes of all lanes.
            Space::Buffer(first) if wave.scalars[first..][..4] == SCRATCH_RESOURCE => (
                SCRATCH_APERTURE,
                wave.get(self.scalar, 32, 0) / wave.lanes as u64,
            ),
            Space::Buffer(first) => (0, self.raw_base(wave, first, size)?),
        };
        let uniform = uniform.wrapping_add_signed(self.offset);
        let kept = if aperture == 0 {
            u64::MAX
        } else {
            u32::MAX.into()
        };
        let low = wave.row(self.vector.word(), 0);
        let high = if self.vector.count == 2 {
            wave.row(self.vector.word(), 1)
        } else {
            [0; 64]
        };
        Ok(std::array::from_fn(|lane| {
            let own = u64::from(low[lane]) | u64::from(high[lane]) << 32;
            aperture | own.wrapping_add(uniform) & kept
        }))
    }

    /// Where a raw buffer starts, with the wave's part. The hardware would skip an access past its
    /// end, by rules that differ between chips.
    fn raw_base(&self, wave: &Wave, resource: usize, size: usize) -> Outcome<u64> {
        const ADDS_LANE: u32 = 1 << 23;
        let [low, high, bytes, flags] = [0, 1, 2, 3].map(|at| wave.scalars[resource + at]);
        // The stride and the swizzle lie above the 48 bits of the address.
        if high >> 16 != 0 || flags & ADDS_LANE != 0 {
            let why = "the buffer is neither scratch nor raw";
            return fail(FaultKind::UnknownInstruction, None, why);
        }
        let offsets = wave.row(self.vector.word(), 0);
        let end = |lane: usize| i64::from(offsets[lane]) + self.offset + size as i64;
        if let Some(lane) = each_lane(wave.exec()).find(|&lane| end(lane) > bytes.into()) {
            let why = format!("an access of {size} bytes is out of bounds of a buffer of {bytes}");
            return fail(FaultKind::Address, Some(lane), why);
        }
        Ok((u64::from(high) << 32 | u64::from(low)) + wave.get(self.scalar, 32, 0))
    }

    pub fn locate(
        &self,
        cx: &mut Context<'_, '_>,
        size: usize,
        access: Access,
    ) -> Outcome<Located> {
        let addresses = self.of_lanes(cx.wave, size)?;
        let mut hosts = [std::ptr::null_mut(); 64];
        let mut queue = if matches!(self.space, Space::Lds) {
            Queue::Lds
        } else {
            Queue::Vector
        };
        let mut last = Allocation::of::<u8>(&mut [], false);
        for lane in each_lane(cx.wave.exec()) {
            let address = addresses[lane];
            if access == Access::Atomic && !address.is_multiple_of(size as u64) {
                return fail(
                    FaultKind::Address,
                    Some(lane),
                    format!("{address:#x} is misaligned"),
                );
            }
            hosts[lane] = match last.locate(address, size) {
                Some(host) => host,
                None => {
                    let (region, host) = self.find(cx, lane, address, size, access)?;
                    if region.base == LDS_APERTURE {
                        queue = Queue::Lds;
                    }
                    // Each lane has scratch of its own.
                    if region.base != SCRATCH_APERTURE {
                        last = region;
                    }
                    host
                }
            };
        }
        Ok(Located { hosts, queue })
    }

    #[inline(never)]
    fn find(
        &self,
        cx: &mut Context<'_, '_>,
        lane: usize,
        address: u64,
        size: usize,
        access: Access,
    ) -> Outcome<(Allocation, *mut u8)> {
        let base = if matches!(self.space, Space::Global) {
            0
        } else {
            address >> 32 << 32
        };
        let window = |bytes: &mut [u8]| {
            Some(Allocation {
                base,
                ..Allocation::of(bytes, true)
            })
        };
        let (name, region) = match base {
            LDS_APERTURE => ("LDS", window(cx.lds)),
            SCRATCH_APERTURE => {
                let each = cx.wave.scratch.len() / cx.wave.lanes;
                (
                    "scratch",
                    window(&mut cx.wave.scratch[lane * each..][..each]),
                )
            }
            _ => ("an allocation", cx.global.around(address)),
        };
        let why = match region.map(|region| (region, region.locate(address, size))) {
            Some((region, Some(host))) if region.writable || access == Access::Load => {
                return Ok((region, host));
            }
            Some((_, Some(_))) => format!("at {address:#x} is to constant memory"),
            Some((Allocation { base, size, .. }, None)) => {
                format!(
                    "at offset {} is out of bounds of {name} of {size}",
                    address - base
                )
            }
            None => format!("at {address:#x} is out of bounds of every allocation"),
        };
        fail(
            FaultKind::Address,
            Some(lane),
            format!("an access of {size} bytes {why}"),
        )
    }

    /// Tells the wave's counters of an access that will write `registers`.
    pub fn count(&self, wave: &mut Wave, located: &Located, registers: Range<usize>) -> Outcome {
        if located.queue == Queue::Vector && registers.is_empty() && !self.counts_stores {
            return Ok(());
        }
        wave.waits.issue(located.queue, registers)
    }
}
