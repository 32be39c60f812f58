//! Keeps a program's symbols apart from those of libc, libm and the glue.

use std::collections::HashSet;

use drykiln_ir::{Attribute, Operation, Result};

use crate::ops::{REQUIRE, callee};

/// What the program's symbol `name` is called after [`rename`].
pub(crate) fn private_name(name: &str) -> String {
    format!("program.{}", name.escape_default())
}

/// Renames all that `module` defines, and refuses a call of a function that it only declares.
pub(crate) fn rename(module: Operation<'_>) -> Result<()> {
    let context = module.context();
    let (mut defined, mut declared) = (HashSet::new(), HashSet::new());
    for op in module.children() {
        let Some(name) = op.symbol_name() else {
            continue;
        };
        if op.regions().any(|region| region.entry().is_none()) && op.name().ends_with(".func") {
            declared.insert(name);
        } else {
            defined.insert(name);
            op.set_attribute("sym_name", Attribute::string(context, &private_name(name)));
        }
    }
    for op in module.walk() {
        if let Some(name) = callee(op).filter(|&name| name != REQUIRE && declared.contains(name)) {
            return Err(op.error(format!("`@{name}` is declared, but defined nowhere")));
        }
        for (key, attribute) in op.attributes() {
            if let Some(name) = attribute.as_symbol().filter(|name| defined.contains(name))
                && attribute == Attribute::symbol(context, name)
            {
                op.set_attribute(key, Attribute::symbol(context, &private_name(name)));
            }
        }
    }
    Ok(())
}
