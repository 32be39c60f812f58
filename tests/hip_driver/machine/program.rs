//! A kernel's code, decoded as waves reach it.

use rustc_hash::FxHashMap;

use crate::disassembler::Disassembler;
use crate::error::Problem;
use crate::isa::{self, Context, Decoded};
use crate::loader::{Descriptor, Image};

pub struct Program {
    chip: &'static str,
    disassembler: Option<Disassembler>,
    lines: FxHashMap<u64, Line>,
}

/// The instructions up to the first that may jump or wait for another wave.
pub struct Line {
    pub instructions: Vec<Instruction>,
    end: u64,
}

pub struct Instruction {
    pub address: u64,
    pub text: String,
    decoded: Decoded,
}

impl Program {
    pub fn new(chip: &'static str) -> Self {
        Self {
            chip,
            disassembler: None,
            lines: FxHashMap::default(),
        }
    }

    pub fn line(&mut self, start: u64, image: &Image, descriptor: &Descriptor) -> &Line {
        self.lines.entry(start).or_insert_with(|| {
            let new = || Disassembler::new(self.chip, descriptor.lanes);
            Line::decode(
                start,
                image,
                descriptor,
                self.disassembler.get_or_insert_with(new),
            )
        })
    }
}

impl Line {
    fn decode(start: u64, image: &Image, descriptor: &Descriptor, llvm: &mut Disassembler) -> Self {
        let (mut instructions, mut end) = (Vec::<Instruction>::new(), start);
        while instructions
            .last()
            .is_none_or(|last| !last.decoded.ends_line)
        {
            let (address, code) = (end, image.constant(end).unwrap_or_default());
            let (text, size) = llvm.first(code).unwrap_or(("?".into(), 0));
            end += size as u64;
            let decoded = isa::decode(&text, &code[..size], end, descriptor);
            instructions.push(Instruction {
                address,
                text,
                decoded,
            });
        }
        Self { instructions, end }
    }

    pub fn run(&self, cx: &mut Context<'_, '_>) -> Result<(), (&Instruction, Box<Problem>)> {
        cx.wave.pc = self.end;
        self.instructions.iter().try_for_each(|instruction| {
            let Decoded {
                routine, registers, ..
            } = &instruction.decoded;
            let outcome = cx.wave.waits.check(registers).and_then(|()| routine(cx));
            outcome.map_err(|problem| (instruction, problem))
        })
    }
}
