//! The instructions by which one subgroup multiplies fragments.

use drykiln_target::Target;

use super::operand::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub family: Family,
    pub inputs: [Input; 2],
    /// Rows and columns.
    pub shape: [i64; 2],
    pub k: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// NVIDIA's `mma.sync`.
    Mma,
    /// AMD's MFMA, by the end of its intrinsic's name.
    Mfma(&'static str),
    /// AMD's WMMA. That of RDNA 3 wants both halves of a wave to give it the same operands.
    Wmma { repeats_operands: bool },
    /// Vulkan's cooperative matrices, which do not tell which thread holds which element.
    Cooperative,
}

impl Instruction {
    pub fn find(inputs: [Input; 2], target: &Target) -> Option<Self> {
        use Input::*;
        let new = |family, shape, k| {
            Some(Self {
                family,
                inputs,
                shape,
                k,
            })
        };
        if let Some(capability) = target.compute_capability() {
            return match (inputs[0], capability) {
                (F16 | BF16, 80..) => new(Family::Mma, [16, 8], 16),
                (F16, _) | (Tf32, 80..) => new(Family::Mma, [16, 8], 8),
                (Signed8 | Unsigned8, 80..) | (E4M3 | E5M2, _) => new(Family::Mma, [16, 8], 32),
                (Signed8 | Unsigned8, _) => new(Family::Mma, [8, 8], 16),
                _ => None,
            };
        }
        if let Some(generation) = target.cdna_generation() {
            let mfma = |name, k| new(Family::Mfma(name), [16, 16], k);
            return match (inputs, generation) {
                ([F16, _], _) => mfma("f32.16x16x16f16", 16),
                ([BF16, _], _) => mfma("f32.16x16x16bf16.1k", 16),
                ([Signed8, Signed8], 2) => mfma("i32.16x16x16i8", 16),
                ([Signed8, Signed8], _) => mfma("i32.16x16x32.i8", 32),
                ([Tf32, _], 3) => mfma("f32.16x16x8.xf32", 8),
                ([Tf32 | F32, _], _) => Some(Self {
                    inputs: [F32; 2],
                    ..mfma("f32.16x16x4f32", 4)?
                }),
                _ => None,
            };
        }
        if let Some(generation) = target.rdna_generation() {
            let repeats_operands = generation == 3;
            return new(Family::Wmma { repeats_operands }, [16, 16], 16)
                .filter(|_| !matches!(inputs[0], Tf32 | F32));
        }
        let side = target.cooperative_matrix()?.into();
        new(Family::Cooperative, [side; 2], side).filter(|_| inputs == [F16; 2])
    }

    pub fn is_wmma(&self) -> bool {
        matches!(self.family, Family::Wmma { .. })
    }

    /// How many threads share each line of a fragment. They divide its K, and the sums of a row.
    pub fn sharers(&self) -> i64 {
        match self.family {
            Family::Wmma { .. } => 2,
            _ => 4,
        }
    }

    /// Whether a thread gives it the other sharers' elements too.
    pub fn repeats_operands(&self) -> bool {
        matches!(self.family, Family::Wmma { repeats_operands } if repeats_operands)
    }

    /// The neighbours along K that a thread has for one operand of the instruction.
    pub fn register_elements(&self) -> i64 {
        match self.family {
            Family::Mma => 4 / self.inputs[0].bytes(),
            _ => self.k / self.sharers(),
        }
    }

    /// The elements of a line that a thread gives the instruction.
    pub fn operand_elements(&self) -> i64 {
        match self.repeats_operands() {
            true => self.k,
            false => self.k / self.sharers(),
        }
    }

    /// The neighbours in a row whose sums a thread has.
    pub fn result_run(&self) -> i64 {
        match self.repeats_operands() {
            true => 4,
            false => self.shape[1] / self.sharers(),
        }
    }

    /// Whether it [keeps few bits of a sum](Input::sums_coarsely).
    pub fn sums_coarsely(&self) -> bool {
        self.family == Family::Mma && self.inputs[0].sums_coarsely()
    }

    pub fn describe(&self) -> String {
        let name = match self.family {
            Family::Mma => "mma.sync",
            Family::Mfma(_) => "mfma",
            Family::Wmma { .. } => "wmma",
            Family::Cooperative => "cooperative matrices",
        };
        format!("{name}{}", self.inputs[0].remark())
    }
}
