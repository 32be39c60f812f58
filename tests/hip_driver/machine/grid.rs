//! Gives each wave of a launch its turn.
//!
//! A wave runs until it must wait, so one that lacks a barrier gets far ahead of the others, and
//! shows it. A block that takes long lets another start, since it may be spinning on that one.

use std::{collections::VecDeque, io::Write};

use crate::dispatch::{Dispatch, RESIDENT_BLOCKS};
use crate::error::Fault;
use crate::isa::{Context, Temporaries};
use crate::loader::Image;
use crate::memory::{Global, Memory};
use crate::program::Program;
use crate::wave::{State, Wave};

/// The instructions in a turn of a wave, and of a block.
const WAVE_TURN: usize = 1 << 14;
const BLOCK_TURN: usize = 1 << 20;

struct Block {
    id: [u32; 3],
    waves: Vec<Wave>,
    lds: Vec<u8>,
}

struct Machine<'a> {
    dispatch: Dispatch<'a>,
    image: &'a Image,
    program: &'a mut Program,
    global: Global<'a>,
    output: &'a mut dyn Write,
    temporaries: Temporaries,
}

pub fn run<'a>(
    mut dispatch: Dispatch<'a>,
    image: &'a Image,
    program: &'a mut Program,
    memory: &'a dyn Memory,
    output: &'a mut dyn Write,
) -> Result<(), Box<Fault>> {
    let [width, height, depth] = dispatch.launch.grid;
    let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
    let mut ids = rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z]));
    let known = image.segments().chain(dispatch.allocations()).collect();
    let (global, temporaries) = (Global { known, memory }, Temporaries::default());
    let mut machine = Machine {
        dispatch,
        image,
        program,
        global,
        output,
        temporaries,
    };

    let mut resident = VecDeque::new();
    loop {
        if resident.len() < RESIDENT_BLOCKS {
            resident.extend(ids.next().map(|id| machine.start(id)));
        }
        let Some(mut block) = resident.pop_front() else {
            return Ok(());
        };
        machine.run_block(&mut block)?;
        if block.waves.iter().any(|wave| wave.state != State::Ended) {
            resident.push_back(block);
        }
    }
}

impl Machine<'_> {
    fn start(&self, id: [u32; 3]) -> Block {
        let waves = (0..self.dispatch.waves()).map(|number| self.dispatch.start(id, number));
        // What nothing has written is a NaN of every type.
        let lds = vec![0xff; self.dispatch.lds()];
        Block {
            id,
            waves: waves.collect(),
            lds,
        }
    }

    fn run_block(&mut self, block: &mut Block) -> Result<(), Box<Fault>> {
        let mut spent = 0;
        while spent < BLOCK_TURN && block.waves.iter().any(|wave| wave.state != State::Ended) {
            for number in 0..block.waves.len() {
                spent += self.run_wave(block, number)?;
            }
            // A barrier does not wait for waves that have ended.
            if block.waves.iter().all(|wave| wave.state != State::Running) {
                let waiting = block
                    .waves
                    .iter_mut()
                    .filter(|wave| wave.state == State::AtBarrier);
                waiting.for_each(|wave| wave.state = State::Running);
            }
        }
        Ok(())
    }

    /// Returns how much of its turn the wave has spent.
    fn run_wave(&mut self, block: &mut Block, number: usize) -> Result<usize, Box<Fault>> {
        let mut cx = Context {
            wave: &mut block.waves[number],
            lds: &mut block.lds,
            global: &mut self.global,
            temporaries: &mut self.temporaries,
        };
        let mut spent = 0;
        while cx.wave.state == State::Running && spent < WAVE_TURN {
            let line = self
                .program
                .line(cx.wave.pc, self.image, self.dispatch.descriptor);
            line.run(&mut cx).map_err(|(instruction, problem)| Fault {
                kind: problem.kind,
                message: problem.message,
                kernel: self.dispatch.name.to_owned(),
                instruction: instruction.text.clone(),
                address: instruction.address.wrapping_sub(self.image.base()),
                block: block.id,
                wave: number,
                lane: problem.lane,
            })?;
            spent += line.instructions.len();
            if cx.wave.state == State::Sleeping {
                cx.wave.state = State::Running;
                let hostcalls = self.dispatch.hostcalls.as_mut();
                if !hostcalls.is_some_and(|calls| calls.serve(self.output)) {
                    return Ok(WAVE_TURN);
                }
            }
        }
        Ok(spent)
    }
}
