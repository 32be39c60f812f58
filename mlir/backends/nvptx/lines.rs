//! Source lines in the generated code, for fault reports and profiles. They change no instruction.

use std::collections::HashMap;

use drykiln_ir::{Location, Module, Position, Result};

pub(crate) fn attach(module: &mut Module<'_>) -> Result<()> {
    let context = module.context();
    let plain = |at: &Position| {
        // ptxas ends a string at a quote, escaped or not.
        Location::new(context, &at.file.replace('"', "'"), at.line, at.column)
    };
    let plain_or_unknown = |at: Option<&Position>| at.map_or(Location::unknown(context), plain);
    // Upstream's pass crashes on a call site that names no file, or is outside a function.
    let top = module.operation();
    top.set_location(plain_or_unknown(top.location().position().as_ref()));
    for symbol in module.body().operations() {
        let (ops, is_function) = (symbol.walk(), symbol.is("llvm.func"));
        let home = ops.iter().find_map(|op| op.location().position());
        // LLVM merges the parts of a fused location into line 0, so each op keeps its first.
        let simplify = |location: Location<'_>| match (location.position(), &home) {
            // Only a call site can name a file other than the function's.
            (Some(at), Some(home)) if is_function && at.file != home.file => {
                plain(&at).called_from(plain(home))
            }
            (at, home) => plain_or_unknown(at.as_ref().or(home.as_ref())),
        };
        let mut simplified = HashMap::new();
        for op in ops {
            let location = op.location();
            op.set_location(
                *simplified
                    .entry(location)
                    .or_insert_with(|| simplify(location)),
            );
        }
    }
    module.run_pipeline("ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}")
}
