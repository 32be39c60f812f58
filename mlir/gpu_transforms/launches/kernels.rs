//! The one `gpu.module` that all device code ends up in.

use std::collections::HashMap;

use drykiln_ir::{Attribute, Block, Builder, Operation, Result};
use drykiln_ops::is_declaration;

const NAME: &str = "drykiln_kernels";

pub(crate) struct Kernels<'c> {
    pub module: Operation<'c>,
    /// What the host defines, and its name here once device code has needed it.
    host_symbols: HashMap<&'c str, (Operation<'c>, Option<String>)>,
    /// How often each name has been asked for.
    names: HashMap<String, usize>,
}

impl<'c> Kernels<'c> {
    /// Moves the contents of every `gpu.module` of `top` into a new one.
    pub fn gather(top: Operation<'c>) -> Result<Self> {
        let (context, location) = (top.context(), top.location());
        let originals = top.body().operations();
        let named = originals
            .iter()
            .filter_map(|&op| Some((op.symbol_name()?, (op, None))));
        let module = Builder::at_start(top.body(), location).op("gpu.module");
        let module = module.attribute("sym_name", Attribute::string(context, NAME));
        let mut kernels = Self {
            host_symbols: named.collect(),
            module: module.region(Block::new(location, &[])).build(),
            names: HashMap::new(),
        };
        let mut moved = HashMap::new();
        for original in originals.into_iter().filter(|op| op.is("gpu.module")) {
            let renamed = kernels.absorb(original);
            moved.insert(original.symbol_name().unwrap_or_default(), renamed);
        }
        for launch in top.walk().into_iter().filter(|op| op.is("gpu.launch_func")) {
            let path = launch
                .attribute("kernel")
                .and_then(Attribute::as_symbol_path);
            let name = path.and_then(|path| moved.get(path.first()?)?.get(path.last()?));
            let name = name
                .ok_or_else(|| launch.error("only a kernel of a `gpu.module` can be launched"))?;
            launch.set_attribute("kernel", kernels.reference(name));
        }
        Ok(kernels)
    }

    /// Returns the new name of each symbol.
    fn absorb(&mut self, original: Operation<'c>) -> HashMap<&'c str, String> {
        let contents = original.body().operations();
        let mut renamed = HashMap::new();
        for &op in &contents {
            if let Some(name) = op.symbol_name() {
                renamed.insert(name, self.add(op, name));
            }
        }
        for op in contents.into_iter().flat_map(Operation::walk) {
            for (key, name) in references(op) {
                if let Some(name) = renamed.get(name) {
                    op.set_attribute(key, Attribute::symbol(op.context(), name));
                }
            }
        }
        original.erase();
        renamed
    }

    /// Moves `op` in, under a name like `wanted` that PTX allows and no other op has.
    pub fn add(&mut self, op: Operation<'c>, wanted: &str) -> String {
        let name = if !is_declaration(op) {
            self.fresh_name(wanted)
        } else if self.names.insert(wanted.to_owned(), 1).is_none() {
            // A library knows it by this name.
            wanted.to_owned()
        } else {
            op.erase();
            return wanted.to_owned();
        };
        op.set_attribute("sym_name", Attribute::string(op.context(), &name));
        op.move_to_end(self.module.body());
        name
    }

    fn fresh_name(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'k');
        }
        let mut name = stem.clone();
        while self.names.contains_key(&name) {
            let count = self.names.entry(stem.clone()).or_default();
            name = format!("{stem}_{count}");
            *count += 1;
        }
        self.names.insert(name.clone(), 1);
        name
    }

    pub fn reference(&self, kernel: &str) -> Attribute<'c> {
        Attribute::nested_symbol(self.module.context(), NAME, &[kernel])
    }

    /// Copies in the host's functions and constants that `code` refers to, however indirectly.
    pub fn import_references(&mut self, code: Operation<'c>) -> Result<()> {
        let mut pending = code.walk();
        while let Some(op) = pending.pop() {
            for (key, name) in references(op) {
                let Some((original, imported)) = self.host_symbols.get(name).cloned() else {
                    continue;
                };
                let imported = match imported {
                    Some(imported) => imported,
                    None if is_host_variable(original) => {
                        return Err(op
                            .error(format!(
                                "a function that a kernel calls cannot use the host's `@{name}`"
                            ))
                            .with_help("pass it as an argument"));
                    }
                    None => {
                        let copy =
                            Builder::before(original).clone_op(original, &mut HashMap::new());
                        if copy.dialect() != "llvm" {
                            copy.set_attribute(
                                "sym_visibility",
                                Attribute::string(op.context(), "private"),
                            );
                        }
                        let imported = self.add(copy, name);
                        self.host_symbols
                            .insert(name, (original, Some(imported.clone())));
                        pending.extend(copy.walk());
                        imported
                    }
                };
                op.set_attribute(key, Attribute::symbol(op.context(), &imported));
            }
        }
        Ok(())
    }

    /// Whether `op` gets a global that is in the host's memory.
    pub fn is_host_global(op: Operation<'_>) -> bool {
        op.is("memref.get_global") && op.result(0).ty().memory_space().is_none()
    }
}

/// A copy of it on the device would silently part from the host's.
fn is_host_variable(op: Operation<'_>) -> bool {
    let ty = op.attribute("type").and_then(Attribute::as_type);
    let in_host_memory = ty.is_some_and(|ty| ty.memory_space().is_none());
    op.is("memref.global") && in_host_memory && op.attribute("constant").is_none()
}

/// The attributes of `op` that name a symbol, each with that name.
fn references(op: Operation<'_>) -> impl Iterator<Item = (&str, &str)> {
    let attributes = op.attributes().into_iter();
    attributes.filter_map(|(key, attribute)| Some((key, attribute.as_symbol()?)))
}
