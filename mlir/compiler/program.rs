//! Parsing a program, and finding its entries.

use std::collections::HashSet;

use drykiln_ir::{Attribute, Context, Error, Location, Module, Operation, Result};
use drykiln_manifest::{Element, Entry, Type};

use crate::{limits, source::Source};

pub(crate) struct Program<'c> {
    pub module: Module<'c>,
    /// One for each function of `module` that is public.
    pub entries: Vec<Entry>,
}

impl<'c> Program<'c> {
    pub fn parse(context: &'c Context, source: &Source) -> Result<Self> {
        limits::check_brackets(context, source)?;
        let module = Module::parse_unverified(context, source.bytes(), source.name());
        let mut module = module.map_err(|error| explain(error, source))?;
        limits::check_nesting(&module, source)?;
        module.verify()?;
        drykiln_cir::preserve(module.operation())?;
        flatten(module.operation());
        module.verify()?;
        limits::check_size(&module)?;
        limits::check_constants(&module)?;
        drykiln_frontend::lower(&mut module)?;
        drykiln_mixed::prepare(&mut module)?;
        let entries = entries(module.operation())?;
        if entries.is_empty() {
            return Err(Location::new(context, source.name(), 1, 1)
                .error("this program has no entry point")
                .with_help("define a public function, such as `func.func @main`"));
        }
        Ok(Self { module, entries })
    }
}

/// Moves the contents of nested modules to the top.
fn flatten(top: Operation<'_>) {
    let is_nested = |op: &Operation| op.is("builtin.module");
    let mut pending: Vec<_> = top.children().filter(is_nested).collect();
    while let Some(nested) = pending.pop() {
        pending.extend(nested.children().filter(is_nested));
        nested.children().for_each(|op| op.move_before(nested));
        if let Some(mark) = nested.attribute("gpu.container_module") {
            top.set_attribute("gpu.container_module", mark);
        }
        nested.erase();
    }
}

/// A public function that cannot be an entry, but that others call, becomes private.
fn entries(module: Operation<'_>) -> Result<Vec<Entry>> {
    let callees = module
        .walk()
        .into_iter()
        .filter_map(|op| op.attribute("callee")?.as_symbol());
    let called: HashSet<_> = callees.collect();
    let mut entries = Vec::new();
    for function in module.children().filter(|&op| is_public_function(op)) {
        match entry(function) {
            Ok(entry) => entries.push(entry),
            Err(_)
                if function
                    .symbol_name()
                    .is_some_and(|name| called.contains(name)) =>
            {
                let private = Attribute::string(module.context(), "private");
                function.set_attribute("sym_visibility", private);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(entries)
}

fn is_public_function(op: Operation<'_>) -> bool {
    let visibility = op.attribute("sym_visibility").and_then(Attribute::as_str);
    op.is("func.func") && visibility.is_none_or(|visibility| visibility == "public")
}

fn entry(function: Operation<'_>) -> Result<Entry> {
    let name = function.symbol_name();
    let name = name.ok_or_else(|| function.error("the name of an entry must be UTF-8"))?;
    let ty = function
        .attribute("function_type")
        .and_then(Attribute::as_type);
    let (arguments, results) = ty.and_then(|ty| ty.signature()).unwrap_or_default();
    let describe = |role: &str, types: Vec<drykiln_ir::Type<'_>>| {
        let describe = |(position, ty)| {
            value_type(ty).ok_or_else(|| {
                let elements = Element::ALL.map(Element::name).join(", ");
                function
                    .error(format!(
                        "{role} {position} of entry `@{name}` has type `{ty}`"
                    ))
                    .with_help(format!(
                        "an entry takes and returns scalars, dense ranked tensors and contiguous memrefs of {elements}"
                    ))
            })
        };
        types
            .into_iter()
            .enumerate()
            .map(describe)
            .collect::<Result<_>>()
    };
    Ok(Entry {
        name: name.to_owned(),
        arguments: describe("argument", arguments)?,
        results: describe("result", results)?,
    })
}

fn value_type(ty: drykiln_ir::Type<'_>) -> Option<Type> {
    let element = |ty: drykiln_ir::Type<'_>| Element::from_name(&ty.to_string());
    let is_buffer = ty.is_contiguous_memref() && ty.memory_space().is_none();
    if !is_buffer && (!ty.is_tensor() || ty.encoding().is_some()) {
        return element(ty).map(|element| Type::Scalar { element });
    }
    let shape = ty
        .shape()?
        .into_iter()
        .map(|size| size.map(i64::cast_unsigned));
    Some(Type::Tensor {
        element: element(ty.element())?,
        shape: shape.collect(),
    })
}

/// Rewords the parser's complaints whose advice is meant for users of mlir-opt.
fn explain(mut error: Error, source: &Source) -> Error {
    if let Some(dialect) = unknown_dialect(&error, source) {
        error.message = format!("drykiln does not take the `{dialect}` dialect");
        error.notes.clear();
        // A file with linalg in it has been through that step, and would come out of it the same.
        return error.with_help(match source.has_linalg() {
            true => {
                "this op is left over from lowering to linalg; change the program to do without it"
            }
            false => way_to_linalg(&dialect),
        });
    }
    if source.is_bytecode() {
        return error.with_help(
            "drykiln reads the bytecode of MLIR 21 and earlier; \
             if a later MLIR wrote this file, have its mlir-opt print the program as text",
        );
    }
    error
}

fn unknown_dialect(error: &Error, source: &Source) -> Option<String> {
    let message = &error.message;
    // The message names the dialect in one of these ways. For an op in generic form it does not.
    let named = ["Dialect `", "dialect '", "!\"", "#\""]
        .into_iter()
        .find_map(|lead| message.split_once(lead));
    let signs = [
        "unregistered dialect",
        "not found for custom op",
        "' is unknown. If this",
    ];
    if !signs.iter().any(|sign| message.contains(sign)) {
        return None;
    }
    let text = match named {
        Some((_, rest)) => rest.to_owned(),
        None => {
            let line = source.line(error.position.as_ref()?.line)?;
            let line = String::from_utf8_lossy(line);
            line.split_once('"')?.1.to_owned()
        }
    };
    let name = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()?;
    (!name.is_empty()).then(|| name.to_owned())
}

fn way_to_linalg(dialect: &str) -> &'static str {
    match dialect {
        "torch" | "torch_c" => {
            "lower it to linalg first: export with torch-mlir's `output_type=\"linalg-on-tensors\"`"
        }
        "stablehlo" | "chlo" | "vhlo" | "mhlo" => {
            "lower it to linalg first, with `stablehlo-opt --stablehlo-legalize-to-linalg`"
        }
        "tosa" => {
            "lower it to linalg first, with `mlir-opt --tosa-to-linalg-pipeline` and then `--tosa-to-arith --tosa-to-tensor`"
        }
        _ => "lower it first to the linalg, tensor, arith and math dialects",
    }
}
