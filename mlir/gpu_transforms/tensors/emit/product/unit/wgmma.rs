//! Hopper's `wgmma`: a warpgroup multiplies 64 rows at a time, straight from shared memory, while its
//! threads go on.

use super::{Feed, Part, Unit, add};
use crate::{
    algebra::{Expr, Index, Opcode, Scalar},
    emit::{
        code::Code,
        product::{cross, ptx, shared_tile::SharedTile},
    },
    program::Side,
    schedule::{Input, warpgroup_tile::ROWS},
};

/// The K of one instruction.
const STEP_BYTES: i64 = 32;

pub struct Wgmma {
    pub inputs: [Input; 2],
    /// It has one range of columns.
    pub part: Part,
    /// The thread's number in its warpgroup.
    pub thread: Index,
}

impl Wgmma {
    /// Starts a product, which adds to `sums` if there are any. Nothing may touch the result before
    /// a [`Self::wait`] for it. Only the left side can come from registers.
    pub fn issue(
        &self,
        code: &mut Code,
        [left, right]: &[Feed; 2],
        sums: Option<&[Expr]>,
    ) -> Vec<Expr> {
        let (blocks, each) = (
            self.part.groups(Side::Left, ROWS),
            self.part.lines[1] as usize / 2,
        );
        let words = match left {
            Feed::Registers(all) => all
                .chunks(self.per_word() as usize)
                .map(|it| code.word(it))
                .collect(),
            Feed::Shared(_) => Vec::new(),
        };
        // Whatever makes the registers must come before the fence.
        let fenced = [sums.unwrap_or_default(), &words].concat();
        let fenced = ptx::update(code, "wgmma.fence.sync.aligned;", &fenced, &[]);
        let (old, words) = fenced.split_at(fenced.len() - words.len());
        let mut sums = Vec::from_iter(
            (0..blocks.len()).map(|i| old.get(i * each..(i + 1) * each).map(<[Expr]>::to_vec)),
        );

        let steps = (self.part.k / self.step_k()) as usize;
        for step in 0..steps {
            let k = &self.part.first_k + step as i64 * self.step_k();
            for (block, (row, sums)) in blocks.iter().zip(&mut sums).enumerate() {
                let word =
                    |i: usize| words[((2 * block + i % 2) * steps + step) * 2 + i / 2].clone();
                let mut operands = match left {
                    Feed::Shared(tile) => vec![descriptor(tile, row, &k)],
                    Feed::Registers(_) => (0..4).map(word).collect(),
                };
                operands.push(descriptor(right.tile(), &self.part.firsts[1][0], &k));
                let text = self.text([left, right], sums.is_some());
                *sums = Some(match sums {
                    Some(sums) => ptx::update(code, &text, sums, &operands),
                    None => ptx::call(code, &text, &vec![self.inputs[0].sum(); each], &operands),
                });
            }
        }
        ptx::run(code, "wgmma.commit_group.sync.aligned;", &[]);
        sums.into_iter().flatten().flatten().collect()
    }

    /// Waits for all but the `newest` products, and gives `sums`, which one of the others makes.
    pub fn wait(code: &mut Code, newest: i64, sums: &[Expr]) -> Vec<Expr> {
        ptx::update(
            code,
            &format!("wgmma.wait_group.sync.aligned {newest};"),
            sums,
            &[],
        )
    }

    fn step_k(&self) -> i64 {
        STEP_BYTES / self.inputs[0].bytes()
    }

    fn per_word(&self) -> i64 {
        4 / self.inputs[0].bytes()
    }

    fn text(&self, feeds: [&Feed; 2], adds: bool) -> String {
        let (n, k, [a, b]) = (
            self.part.lines[1],
            self.step_k(),
            self.inputs.map(ptx::type_name),
        );
        let (sum, count) = (ptx::sum_type_name(self.inputs[0]), n as usize / 2);
        let factors = match feeds[0] {
            Feed::Shared(_) => format!("${count}, ${}", count + 1),
            Feed::Registers(_) => format!("{}, ${}", ptx::list(count..count + 4), count + 4),
        };
        let signs = if self.inputs[0].sum().is_float() {
            ", 1, 1"
        } else {
            ""
        };
        let transposes = feeds.map(|feed| match feed {
            Feed::Shared(tile) if self.inputs[0].bytes() == 2 => {
                [", 1", ", 0"][usize::from(tile.layout.is_k_major)]
            }
            _ => "",
        });
        format!(
            "wgmma.mma_async.sync.aligned.m64n{n}k{k}.{sum}.{a}.{b} {}, {factors}, {}{signs}{};",
            ptx::list(0..count),
            u8::from(adds),
            transposes.concat(),
        )
    }

    /// This thread's two of each 64.
    fn rows(&self) -> Vec<Index> {
        let (warp, lane) = self.thread.div_rem(32);
        let pair = |first: Index| [0, 8].map(|half| &first + &warp * 16 + &lane / 4 + half);
        self.part
            .groups(Side::Left, ROWS)
            .into_iter()
            .flat_map(pair)
            .collect()
    }

    /// This thread's quarter of `count` positions from `first` on, in runs of `run`.
    fn quarter(&self, first: &Index, count: i64, run: i64) -> Vec<Index> {
        let position = |i| first + (&self.thread % 4 + i / run * 4) * run + i % run;
        (0..count / 4).map(position).collect()
    }
}

impl Unit for Wgmma {
    fn operand_places(&self, _: Side) -> Vec<[Index; 2]> {
        let ks = self.quarter(&self.part.first_k, self.part.k, self.per_word());
        cross(&self.rows(), &ks).collect()
    }

    fn result_places(&self) -> Vec<[Index; 2]> {
        let columns = self.quarter(&self.part.firsts[1][0], self.part.lines[1], 2);
        let block = |rows| Vec::from_iter(columns.chunks(2).flat_map(|pair| cross(rows, pair)));
        self.rows().chunks(2).flat_map(block).collect()
    }

    fn seeds(&self, _: &mut Code) -> Vec<Expr> {
        let count = self.part.lines[0] / ROWS * self.part.lines[1] / 2;
        vec![Expr::zero(self.inputs[0].sum()); count as usize]
    }

    fn multiply(
        &self,
        code: &mut Code,
        feeds: &[Feed; 2],
        sums: &[Expr],
        meanwhile: &mut dyn FnMut(&mut Code),
    ) -> Vec<Expr> {
        let is_coarse = self.inputs[0].sums_coarsely();
        let product = self.issue(code, feeds, (!is_coarse).then_some(sums));
        meanwhile(code);
        if is_coarse {
            let product = Self::wait(code, 0, &product);
            let sums = add(code, sums, &product);
            // Else the additions could sink past the next product, which overwrites their terms.
            return ptx::update(code, "", &sums, &[]);
        }
        Self::wait(code, self.in_flight(), &[]);
        product
    }

    fn sums(&self, code: &mut Code, sums: &[Expr]) -> Vec<Expr> {
        match self.in_flight() {
            0 => sums.to_vec(),
            _ => Self::wait(code, 0, sums),
        }
    }

    fn in_flight(&self) -> i64 {
        i64::from(!self.inputs[0].sums_coarsely())
    }

    fn publish(&self, code: &mut Code) {
        ptx::fence_async_proxy(code);
    }
}

/// Describes the matrix from this corner of `tile` on. All offsets count 16 bytes.
fn descriptor(tile: &SharedTile, line: &Index, k: &Index) -> Expr {
    let layout = &tile.layout;
    // From one panel to the next. Only an MN-major matrix spans several.
    let leading = layout.panel_elements() / layout.chunk();
    // From eight rows to the next eight.
    let stride = (8 * layout.pitch / layout.chunk()) as u64;
    // The modes count from 1 for 128 bytes, to 3 for 32.
    let swizzle = u64::from(8 - layout.pitch_bytes().ilog2());
    let low = (tile.local_address(line, k) / 16 + (leading << 16)).to_word();
    let high = Expr::constant(Scalar::I64, stride << 32 | swizzle << 62);
    Expr::op(Opcode::OrI, [&low.cast(Opcode::ExtUI, Scalar::I64), &high])
}
