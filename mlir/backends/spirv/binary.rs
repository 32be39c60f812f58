//! The words of a module: upstream's serialisation, and what its dialect has no way to say.

use drykiln_ir::{Operation, Result};

/// The constant that is the block's size, if the launch chooses that.
pub const BLOCK: &str = "$block";
/// The variable of dynamic shared memory, and the constant that is its length.
pub const DYNAMIC_SHARED: &str = "$dynamic_shared";
pub const SHARED_LENGTH: &str = "$dynamic_shared.length";
/// The length that it has in the dialect. No other array is so long, and so none shares its type.
pub const PLACEHOLDER_LENGTH: u32 = 1 << 24;

const HEADER_WORDS: usize = 5;
const OP_NAME: u32 = 5;
const OP_TYPE_ARRAY: u32 = 28;
const OP_TYPE_POINTER: u32 = 32;
const OP_VARIABLE: u32 = 59;
const OP_DECORATE: u32 = 71;
const COHERENT: &[u32] = &[23];
const BUILT_IN_WORKGROUP_SIZE: &[u32] = &[11, 25];

/// Serialises a `spirv.module`, whose variables may have the attribute `coherent`.
pub fn serialize(module: Operation<'_>) -> Result<Vec<u8>> {
    let mut decorations = vec![(BLOCK, BUILT_IN_WORKGROUP_SIZE)];
    for op in module
        .children()
        .filter(|op| op.attribute("coherent").is_some())
    {
        op.remove_attribute("coherent");
        decorations.extend(op.symbol_name().map(|name| (name, COHERENT)));
    }
    let mut words = Words(drykiln_bridge_spirv::serialize(module)?);
    for (name, decoration) in decorations {
        words.decorate(name, decoration);
    }
    words.set_length(DYNAMIC_SHARED, SHARED_LENGTH);
    Ok(words.0.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Each edit does nothing, and gives `None`, if the module has nothing of that name.
struct Words(Vec<u32>);

impl Words {
    fn decorate(&mut self, name: &str, decoration: &[u32]) -> Option<()> {
        let head = [
            (2 + decoration.len() as u32) << 16 | OP_DECORATE,
            self.id(name)?,
        ];
        let place = self.find(OP_DECORATE, |_| true)? - 1;
        let instruction = head.iter().chain(decoration).copied();
        self.0.splice(place..place, instruction);
        Some(())
    }

    /// Makes a constant the length of the array that is `variable`.
    fn set_length(&mut self, variable: &str, constant: &str) -> Option<()> {
        let variable = self.id(variable)?;
        let pointer = self.0[self.find(OP_VARIABLE, |operands| operands[1] == variable)?];
        let array = self.0[self.find(OP_TYPE_POINTER, |operands| operands[0] == pointer)? + 2];
        let length = self.find(OP_TYPE_ARRAY, |operands| operands[0] == array)? + 2;
        self.0[length] = self.id(constant)?;
        Some(())
    }

    fn id(&self, name: &str) -> Option<u32> {
        let spells = |operands: &[u32]| {
            let letters = operands[1..].iter().flat_map(|word| word.to_le_bytes());
            letters.take_while(|&letter| letter != 0).eq(name.bytes())
        };
        Some(self.0[self.find(OP_NAME, spells)?])
    }

    /// Where the operands of the first such instruction start.
    fn find(&self, opcode: u32, suits: impl Fn(&[u32]) -> bool) -> Option<usize> {
        let mut start = HEADER_WORDS;
        loop {
            let head = self.0.get(start)?;
            let end = start + (head >> 16) as usize;
            if head & 0xffff == opcode && suits(&self.0[start + 1..end]) {
                return Some(start + 1);
            }
            start = end;
        }
    }
}
