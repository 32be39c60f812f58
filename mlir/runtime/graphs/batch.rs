//! Launches and copies that have been recorded, as flat words that are quick to compare.

use std::ops::Range;

use drykiln_manifest::Parameter;

use crate::{
    handles::Address,
    launch::{Launch, ModuleId, Shape},
};

/// A launch's grid, block and shared memory, which come before its arguments.
const SHAPE_WORDS: usize = 7;

#[derive(Clone, Default)]
pub struct Batch {
    steps: Vec<Step>,
    words: Vec<u64>,
    /// For each word. Any other counts as a size.
    is_address: Vec<bool>,
}

#[derive(Clone, PartialEq)]
struct Step {
    /// The module and the index, or `None` for a copy.
    kernel: Option<(ModuleId, usize)>,
    words: Range<usize>,
}

pub enum Command<'a> {
    Launch(Launched<'a>),
    Copy {
        to: Address,
        from: Address,
        bytes: usize,
    },
}

pub struct Launched<'a> {
    pub module: ModuleId,
    pub index: usize,
    pub shape: Shape,
    pub arguments: &'a [u64],
}

/// How many commands of a batch differ from those of another with the same structure. One may count
/// as both moved and resized.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub all: usize,
    pub moved: usize,
    pub resized: usize,
}

/// Hashes of more and more of a batch.
pub(super) struct Signatures<T> {
    pub structure: T,
    pub addresses: T,
    pub whole: T,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn clear(&mut self) {
        self.steps.clear();
        self.words.clear();
        self.is_address.clear();
    }

    /// Takes away the commands from `position` on.
    pub fn split_off(&mut self, position: usize) -> Self {
        let mut steps = self.steps.split_off(position);
        let first = steps.first().map_or(self.words.len(), |it| it.words.start);
        for Step { words, .. } in &mut steps {
            *words = words.start - first..words.end - first;
        }
        Self {
            steps,
            words: self.words.split_off(first),
            is_address: self.is_address.split_off(first),
        }
    }

    pub fn push_launch(&mut self, launch: &Launch<'_>) {
        let geometry = launch.geometry;
        let shape = geometry.grid.into_iter().chain(geometry.block);
        let shape = shape.chain([geometry.dynamic_shared_bytes]);
        // Host code leaves anything in the bytes above a scalar.
        let argument = |(parameter, word): (Parameter, &u64)| {
            let bits = word & u64::MAX >> (64 - 8 * parameter.bytes());
            (bits, parameter == Parameter::Buffer)
        };
        let arguments = launch.parameters().zip(launch.arguments).map(argument);
        let words = shape.map(|size| (size, false)).chain(arguments);
        self.push(Some((launch.module, launch.index)), words);
    }

    pub fn push_copy(&mut self, to: Address, from: Address, bytes: usize) {
        self.push(None, [(to, true), (from, true), (bytes as u64, false)]);
    }

    fn push(
        &mut self,
        kernel: Option<(ModuleId, usize)>,
        words: impl IntoIterator<Item = (u64, bool)>,
    ) {
        let start = self.words.len();
        words.into_iter().for_each(|(word, is_address)| {
            self.words.push(word);
            self.is_address.push(is_address);
        });
        let words = start..self.words.len();
        self.steps.push(Step { kernel, words });
    }

    pub fn command(&self, position: usize) -> Command<'_> {
        let step = &self.steps[position];
        let words = &self.words[step.words.clone()];
        let Some((module, index)) = step.kernel else {
            let (to, from, bytes) = (words[0], words[1], words[2] as usize);
            return Command::Copy { to, from, bytes };
        };
        let [gx, gy, gz, bx, by, bz, shared]: [u32; SHAPE_WORDS] =
            std::array::from_fn(|at| words[at] as u32);
        Command::Launch(Launched {
            module,
            index,
            shape: Shape::new([gx, gy, gz], [bx, by, bz], shared),
            arguments: &words[SHAPE_WORDS..],
        })
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        let words = self.words.iter().zip(&self.is_address);
        words.filter_map(|(&word, &is_address)| is_address.then_some(word))
    }

    pub(super) fn uses(&self, module: ModuleId) -> bool {
        let mut kernels = self.steps.iter().filter_map(|step| step.kernel);
        kernels.any(|(own, _)| own == module)
    }

    /// Whether both launch the same kernels, and copy between the same launches.
    pub(super) fn has_structure_of(&self, other: &Self) -> bool {
        self.steps == other.steps
    }

    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.words == other.words && self.has_structure_of(other)
    }

    /// Here and below, `other` must have the same structure.
    pub(super) fn changed_since(&self, other: &Self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&position| {
            let words = &self.steps[position].words;
            self.words[words.clone()] != other.words[words.clone()]
        })
    }

    pub(super) fn changes_since(&self, other: &Self) -> Changes {
        let mut changes = Changes::default();
        for position in self.changed_since(other) {
            let has_changed = |is_address| {
                let mut words = self.steps[position].words.clone();
                words.any(|at| {
                    self.is_address[at] == is_address && self.words[at] != other.words[at]
                })
            };
            changes.all += 1;
            changes.moved += usize::from(has_changed(true));
            changes.resized += usize::from(has_changed(false));
        }
        changes
    }

    pub(super) fn take_values_of(&mut self, other: &Self) {
        self.words.copy_from_slice(&other.words);
    }

    /// They guide only what is cached, so a collision does no harm, and speed matters more.
    pub(super) fn signatures(&self) -> Signatures<u64> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(GOLDEN_RATIO);
        let number = |(module, index)| (module as u64) << 32 | index as u64;
        let kernels = (self.steps.iter()).map(|step| step.kernel.map_or(u64::MAX, number));
        let structure = kernels.fold(GOLDEN_RATIO, mix);
        Signatures {
            structure,
            addresses: self.addresses().fold(mix(structure, 1), mix),
            whole: self.words.iter().copied().fold(mix(structure, 2), mix),
        }
    }
}
