//! The matrix units that tell which thread holds which element: `mma.sync`, MFMA and WMMA.
//!
//! They take lines in groups. A few threads share each line, and take turns along K, a run at a time.
//! A sum does not care in which order its terms come, so a run may be longer than the instruction's
//! own: a thread then reads it in one access, and spends it over several instructions.

use super::{Feed, Part, Unit, add, mfma, mma, wmma};
use crate::{
    algebra::{Expr, Index},
    emit::{
        code::Code,
        product::{amdgcn, cross},
    },
    program::Side,
    schedule::{Family, Instruction},
};

pub struct Fragments {
    instruction: Instruction,
    part: Part,
    lane: Index,
    run: i64,
    /// For each side, whether the two groups of a fragment have alternate lines.
    is_interleaved: [bool; 2],
    may_read_ahead: bool,
}

impl Fragments {
    /// With the order of K in which a product's results lie as a left operand does.
    pub fn new(instruction: Instruction, part: Part, lane: Index) -> Self {
        Self {
            run: instruction.result_run(),
            is_interleaved: [false; 2],
            may_read_ahead: true,
            instruction,
            part,
            lane,
        }
    }

    pub fn with_run(self, run: i64) -> Self {
        Self { run, ..self }
    }

    /// For tiles whose layouts [are interleaved](crate::schedule::TileLayout::is_interleaved).
    pub fn interleaved(self, is_interleaved: [bool; 2]) -> Self {
        Self {
            is_interleaved,
            ..self
        }
    }

    /// WMMA, whose fragments are large, then holds only those of one step along K at a time.
    pub fn short_of_registers(self) -> Self {
        let may_read_ahead = !self.instruction.is_wmma();
        Self {
            may_read_ahead,
            ..self
        }
    }

    fn group_size(&self) -> i64 {
        self.instruction.shape[1]
    }

    fn sharers(&self) -> i64 {
        self.instruction.sharers()
    }

    /// The bits of their numbers in which the sharers of a line differ.
    pub fn sharer_bits(&self) -> i64 {
        match self.instruction.family {
            Family::Mma => self.sharers() - 1,
            _ => (self.sharers() - 1) * self.group_size(),
        }
    }

    /// The line of a group that this thread holds, and which of its sharers it is.
    fn holding(&self) -> (Index, Index) {
        match self.instruction.family {
            Family::Mma => self.lane.div_rem(self.sharers()),
            _ => (&self.lane % 16, &self.lane / 16),
        }
    }

    /// The line with this `number` in each group of a side.
    fn lines(&self, side: Side, number: &Index) -> Vec<Index> {
        if !self.is_interleaved[side as usize] {
            let groups = self.part.groups(side, self.group_size()).into_iter();
            return groups.map(|first| first + number).collect();
        }
        let pairs = self.part.groups(side, 2 * self.group_size()).into_iter();
        let halves = |first: Index| [0, 1].map(|half| &first + number * 2 + half);
        pairs.flat_map(halves).collect()
    }

    /// The lines of a side whose elements this thread gives.
    fn own_lines(&self, side: Side) -> Vec<Index> {
        match self.holding().0 {
            lane if side == Side::Right && self.instruction.repeats_operands() => {
                self.lines(side, &wmma::column_in(&lane))
            }
            lane => self.lines(side, &lane),
        }
    }

    /// Where this thread's element with this `number` lies in a line whose sharers take a `run` each in turn.
    fn dealt(&self, number: i64, run: i64) -> Index {
        (self.holding().1 + number / run * self.sharers()) * run + number % run
    }

    /// The k of this thread's element with this `number` in a line.
    fn k(&self, number: i64) -> Index {
        &self.part.first_k + self.dealt(number, self.run)
    }

    /// How many groups of rows an instruction takes.
    fn height(&self) -> usize {
        (self.instruction.shape[0] / self.group_size()) as usize
    }

    /// For each group, the registers that hold this thread's elements with these `numbers`.
    fn registers(
        &self,
        code: &mut Code,
        (side, feed): (Side, &Feed),
        numbers: std::ops::Range<i64>,
    ) -> Vec<Vec<Expr>> {
        let each = self.instruction.register_elements();
        if let (Feed::Shared(tile), Family::Mma) = (feed, self.instruction.family)
            && self.run == each
        {
            let (pairs, k) = (
                self.part.groups(side, 16),
                &self.part.first_k + numbers.start * self.sharers(),
            );
            let load = |first| mma::load_matrices(code, tile, [first, &k], &self.lane);
            return pairs.iter().flat_map(load).collect();
        }
        let (lines, count) = (self.own_lines(side), numbers.clone().count());
        let repeats = self.instruction.repeats_operands();
        let elements = match feed {
            // To read the other sharer's elements too costs less than to exchange them.
            Feed::Shared(tile) if repeats => {
                let ks = numbers.start * self.sharers()..numbers.end * self.sharers();
                let ks = Vec::from_iter(ks.map(|k| &self.part.first_k + k));
                tile.read(code, &Vec::from_iter(cross(&lines, &ks)))
            }
            Feed::Shared(tile) => {
                let ks = Vec::from_iter(numbers.map(|number| self.k(number)));
                tile.read(code, &Vec::from_iter(cross(&lines, &ks)))
            }
            Feed::Registers(all) => {
                let lines = all.chunks(all.len() / lines.len());
                Vec::from_iter(
                    lines
                        .flat_map(|line| &line[numbers.start as usize..][..count])
                        .cloned(),
                )
            }
        };
        let in_a_word = (4 / self.instruction.inputs[0].bytes()) as usize;
        let line = |line: &[Expr]| {
            if let Family::Mfma(_) = self.instruction.family {
                let register = |elements| mfma::register(code, elements);
                return line.chunks(each as usize).map(register).collect();
            }
            let mut words = Vec::from_iter(line.chunks(in_a_word).map(|it| code.word(it)));
            if repeats && matches!(feed, Feed::Registers(_)) {
                let (run, is_lower) = (self.run as usize / in_a_word, self.holding().1.below(1));
                words = wmma::with_other_half(code, &words, run, &is_lower);
            }
            match self.instruction.family {
                Family::Mma => words,
                _ => wmma::registers(code, &self.instruction, &words),
            }
        };
        let each_line = elements.chunks(elements.len() / lines.len());
        each_line.map(line).collect()
    }

    /// Adds the products of all the groups' registers to `state`.
    fn accumulate(
        &self,
        code: &mut Code,
        [left, right]: &[Vec<Vec<Expr>>; 2],
        state: Vec<Expr>,
    ) -> Vec<Expr> {
        let taken =
            (self.instruction.k / self.sharers() / self.instruction.register_elements()) as usize;
        (0..left[0].len())
            .step_by(taken)
            .fold(state, |state, first| {
                let operand = |groups: &[Vec<Expr>]| -> Vec<Expr> {
                    let registers =
                        (first..first + taken).flat_map(|i| groups.iter().map(move |it| &it[i]));
                    registers.cloned().collect()
                };
                let left = Vec::from_iter(left.chunks(self.height()).map(operand));
                let right = Vec::from_iter(right.chunks(1).map(operand));
                let states = state.chunks(state.len() / (left.len() * right.len()));
                let product = |([a, b], state): ([Vec<Expr>; 2], _)| match self.instruction.family {
                    Family::Mfma(name) => mfma::multiply(code, name, [&a, &b], state),
                    Family::Wmma { .. } => wmma::multiply(code, &self.instruction, [&a, &b], state),
                    _ => mma::multiply(code, &self.instruction, [&a, &b], state),
                };
                cross(&left, &right).zip(states).flat_map(product).collect()
            })
    }

    /// The state that holds these sums.
    pub fn hold(&self, code: &mut Code, sums: &[Expr]) -> Vec<Expr> {
        match self.instruction.family {
            Family::Mma => sums.to_vec(),
            _ => {
                let each = sums.chunks((self.group_size() / self.sharers()) as usize);
                each.map(|sums| code.vector(sums)).collect()
            }
        }
    }

    /// Keeps AMD's scheduler from waiting for the next tiles before the work that should hide them.
    fn fence(&self, code: &mut Code) {
        if self.instruction.family != Family::Mma {
            amdgcn::fence(code);
        }
    }
}

impl Unit for Fragments {
    fn operand_places(&self, side: Side) -> Vec<[Index; 2]> {
        let ks = Vec::from_iter((0..self.part.k / self.sharers()).map(|number| self.k(number)));
        cross(&self.own_lines(side), &ks).collect()
    }

    /// A thread has one row of each group, and of the columns its share of each group.
    fn result_places(&self) -> Vec<[Index; 2]> {
        let (row, run) = (self.holding().0, self.instruction.result_run());
        let columns = 0..self.group_size() / self.sharers();
        let columns = columns.map(|i| self.lines(Side::Right, &self.dealt(i, run)));
        let columns = Vec::from_iter(columns);
        let mut places = Vec::new();
        for rows in self.lines(Side::Left, &row).chunks(self.height()) {
            for group in 0..columns[0].len() {
                let columns = Vec::from_iter(columns.iter().map(|lines| lines[group].clone()));
                places.extend(cross(rows, &columns));
            }
        }
        places
    }

    fn seeds(&self, code: &mut Code) -> Vec<Expr> {
        let zero = Expr::zero(self.instruction.inputs[0].sum());
        self.hold(code, &vec![zero; self.result_places().len()])
    }

    fn multiply(
        &self,
        code: &mut Code,
        feeds: &[Feed; 2],
        state: &[Expr],
        meanwhile: &mut dyn FnMut(&mut Code),
    ) -> Vec<Expr> {
        let step = match self.instruction.family {
            Family::Mma => self.run.max(2 * self.instruction.register_elements()),
            _ => self.run.max(self.instruction.register_elements()),
        };
        let is_coarse = self.instruction.sums_coarsely();
        let mut sums = if is_coarse {
            self.seeds(code)
        } else {
            state.to_vec()
        };
        self.fence(code);
        for first in (0..self.part.k / self.sharers()).step_by(step as usize) {
            if first > 0 && !self.may_read_ahead {
                self.fence(code);
            }
            let registers = Side::BOTH.map(|side| {
                self.registers(code, (side, &feeds[side as usize]), first..first + step)
            });
            if first == 0 {
                meanwhile(code);
            }
            sums = self.accumulate(code, &registers, sums);
        }
        self.fence(code);
        if is_coarse {
            add(code, state, &sums)
        } else {
            sums
        }
    }

    fn sums(&self, code: &mut Code, state: &[Expr]) -> Vec<Expr> {
        let ty = self.instruction.inputs[0].sum();
        match self.instruction.family {
            Family::Mma => state.to_vec(),
            _ => state.iter().flat_map(|it| code.elements(it, ty)).collect(),
        }
    }
}
