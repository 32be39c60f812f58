//! Hands out the operands and the modifiers of an instruction, and notes the registers that it names.

use std::collections::VecDeque;

use super::operand::Operand;
use crate::loader::Descriptor;
use crate::target::Architecture;
use crate::waits::SCALARS;

/// The machine has no caches.
const CACHE_POLICIES: [&str; 9] = [
    "dlc", "glc", "nt", "sc0", "sc1", "scc", "scope", "slc", "th",
];

pub struct Decoder<'a> {
    pub mnemonic: &'a str,
    /// All that follows the mnemonic.
    text: &'a str,
    operands: VecDeque<&'a str>,
    modifiers: Vec<(&'a str, &'a str)>,
    /// The second half of a dual instruction.
    partner: Option<&'a str>,
    pub bytes: &'a [u8],
    /// The address of the instruction that follows.
    pub next: u64,
    pub descriptor: &'a Descriptor,
    pub registers: Vec<u16>,
    last_register: usize,
    pub ends_line: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(text: &'a str, bytes: &'a [u8], next: u64, descriptor: &'a Descriptor) -> Self {
        let halves = text.split_once(" :: ");
        let mut decoder = Self {
            mnemonic: "",
            text: "",
            operands: VecDeque::new(),
            modifiers: Vec::new(),
            partner: halves.map(|(_, second)| second),
            bytes,
            next,
            descriptor,
            registers: Vec::new(),
            last_register: 0,
            ends_line: false,
        };
        decoder.start(halves.map_or(text, |(first, _)| first));
        decoder
    }

    fn start(&mut self, text: &'a str) {
        (self.mnemonic, self.text) = text.split_once(' ').unwrap_or((text, ""));
        let mut words = self.text.split_ascii_whitespace();
        for word in words.by_ref() {
            self.operands.push_back(word.trim_end_matches(','));
            if !word.ends_with(',') {
                break;
            }
        }
        self.modifiers
            .extend(words.map(|word| word.split_once(':').unwrap_or((word, ""))));
    }

    /// Goes on to the second half of a dual instruction, if there is one.
    pub fn start_partner(&mut self) -> bool {
        self.partner.take().map(|text| self.start(text)).is_some()
    }

    pub fn architecture(&self) -> Architecture {
        self.descriptor.architecture
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub fn operand(&mut self) -> Option<Operand> {
        let operand = self.loaded()?;
        self.registers
            .extend(operand.registers().map(|register| register as u16));
        Some(operand)
    }

    /// The destination of a load, which `Waits::issue` checks.
    pub fn loaded(&mut self) -> Option<Operand> {
        let text = self.operands.pop_front()?;
        let operand = Operand::parse(text, self.descriptor.first_accumulator)?;
        self.last_register = self.last_register.max(operand.registers().end);
        Some(operand)
    }

    pub fn remaining_operands(&mut self) -> Option<Vec<Operand>> {
        (0..self.operands_left()).map(|_| self.operand()).collect()
    }

    /// For an instruction with a syntax of its own.
    pub fn whole_text(&mut self) -> &'a str {
        self.operands.clear();
        self.modifiers.clear();
        self.text
    }

    /// What follows its colon, if anything.
    pub fn modifier(&mut self, name: &str) -> Option<&'a str> {
        let at = self.modifiers.iter().position(|&(each, _)| each == name)?;
        Some(self.modifiers.remove(at).1)
    }

    pub fn number(&mut self, name: &str) -> Option<i64> {
        let &(_, text) = self.modifiers.iter().find(|&&(each, _)| each == name)?;
        let value = number(text)?;
        self.modifier(name).and(Some(value))
    }

    /// A modifier such as `op_sel:[0,1]`.
    pub fn list(&mut self, name: &str) -> Option<Vec<usize>> {
        let items = self.modifier(name)?.trim_matches(['[', ']']).split(',');
        items.map(|item| item.parse().ok()).collect()
    }

    pub fn has_read_all(&self) -> bool {
        let is_policy = |(name, _): &(&str, &str)| CACHE_POLICIES.contains(name);
        self.operands.is_empty() && self.partner.is_none() && self.modifiers.iter().all(is_policy)
    }

    /// Whether the wave has all the registers that were named.
    pub fn fits(&self) -> bool {
        self.last_register <= SCALARS + self.descriptor.vector_registers
    }
}

pub fn number(text: &str) -> Option<i64> {
    match text.contains("0x") {
        true => i64::from_str_radix(&text.replace("0x", ""), 16).ok(),
        false => text.parse().ok(),
    }
}
