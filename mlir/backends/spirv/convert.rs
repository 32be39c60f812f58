//! The stage that has upstream convert the function, and makes a `spirv.module` of the result.

use std::collections::BTreeSet;

use drykiln_ir::{Attribute, Block, Builder, Module, Operation, Result, Type};

use crate::types;

/// What upstream may assume. The types that a target lacks are already gone, and with less than
/// this upstream would quietly apply its own, inexact, emulation.
const ENVIRONMENT: &str = "#spirv.target_env<#spirv.vce<v1.3, \
    [Shader, Int8, Int16, Int64, Float16, Float64, StorageBuffer8BitAccess, \
     StorageBuffer16BitAccess, GroupNonUniformShuffle], \
    [SPV_KHR_storage_buffer_storage_class, SPV_KHR_8bit_storage, SPV_KHR_16bit_storage]>, \
    #spirv.resource_limits<>>";

/// Upstream's conversion of `scf.for` leaves the results of a loop that never runs undefined; that
/// of `scf.while` does not.
const PIPELINE: &str = "scf-for-to-while,cse,convert-math-to-spirv,convert-scf-to-spirv";

/// Each is the name of a capability and of an execution mode. Without them a driver may assume
/// that there is no NaN, infinity or -0, and may round towards zero.
const FLOAT_CONTROLS: [&str; 2] = ["RoundingModeRTE", "SignedZeroInfNanPreserve"];

/// Returns the capabilities that the module declares.
pub fn convert(module: &mut Module<'_>, block: [u32; 3]) -> Result<Vec<String>> {
    let context = module.context();
    let environment = Attribute::parse(context, ENVIRONMENT)?;
    module
        .operation()
        .set_attribute("spirv.target_env", environment);
    module.run_pipeline(PIPELINE)?;
    module.operation().remove_attribute("spirv.target_env");

    let function = crate::function(module);
    let name = function.symbol_name().unwrap_or_default();
    let mut needs = Needs::default();
    for op in function.walk() {
        if op.dialect() != "spirv" {
            return Err(op.error(format!("`{}` has no conversion to SPIR-V", op.name())));
        }
        forbid_contraction(op);
        needs.add(op);
    }

    let contents = module.body().operations();
    let body = Block::new(function.location(), &[]);
    contents.iter().for_each(|op| op.move_to_end(body));
    declare_entry_point(body, name, block, &needs.float_widths)?;
    let parse = |text| Attribute::parse(context, text);
    (Builder::at_end(module.body(), function.location()).op("spirv.module"))
        .attribute(
            "addressing_model",
            parse("#spirv.addressing_model<Logical>")?,
        )
        .attribute("memory_model", parse("#spirv.memory_model<GLSL450>")?)
        .attribute("vce_triple", parse(&needs.triple())?)
        .region(body)
        .build();
    Ok(needs
        .capabilities()
        .into_iter()
        .map(str::to_owned)
        .collect())
}

/// A driver may otherwise fuse and reassociate at will, which changes the program's roundings and
/// undoes the math library's error terms. Mesa would even drop a conversion to `f32` and back.
fn forbid_contraction(op: Operation<'_>) {
    if matches!(
        op.name(),
        "spirv.FAdd"
            | "spirv.FSub"
            | "spirv.FMul"
            | "spirv.FDiv"
            | "spirv.GL.Fma"
            | "spirv.FConvert"
    ) {
        op.set_attribute("no_contraction", Attribute::unit(op.context()));
    }
}

fn declare_entry_point(
    body: Block<'_>,
    name: &str,
    block: [u32; 3],
    float_widths: &BTreeSet<u32>,
) -> Result<()> {
    let context = body.context();
    let variables = body.operations();
    let at = Builder::at_end(body, variables[0].location());
    let inputs = variables
        .iter()
        .filter(|op| op.attribute("built_in").is_some());
    let inputs = inputs.filter_map(|op| Some(Attribute::symbol(context, op.symbol_name()?)));
    let function = Attribute::symbol(context, name);
    let model = Attribute::parse(context, "#spirv.execution_model<GLCompute>")?;
    (at.op("spirv.EntryPoint"))
        .attributes([("execution_model", model), ("fn", function)])
        .attribute("interface", Attribute::array(context, inputs))
        .build();

    let set_mode = |mode: &str, values: &[u32]| -> Result<()> {
        let mode = Attribute::parse(context, &format!("#spirv.execution_mode<{mode}>"))?;
        let values = values
            .iter()
            .map(|&value| Attribute::i32(context, value as i32));
        (at.op("spirv.ExecutionMode"))
            .attributes([("execution_mode", mode), ("fn", function)])
            .attribute("values", Attribute::array(context, values))
            .build();
        Ok(())
    };
    for &width in float_widths {
        FLOAT_CONTROLS
            .iter()
            .try_for_each(|mode| set_mode(mode, &[width]))?;
    }
    set_mode("LocalSize", &block)
}

/// What the ops of a function ask of a device.
#[derive(Default)]
struct Needs {
    capabilities: BTreeSet<&'static str>,
    float_widths: BTreeSet<u32>,
}

impl Needs {
    fn add(&mut self, op: Operation<'_>) {
        for ty in op.results().into_iter().map(|value| value.ty().element()) {
            self.capabilities.extend(types::capability(ty));
            self.float_widths
                .extend(ty.float_kind().map(|kind| kind.width()));
        }
        let in_buffer = |pointer: Type| pointer.to_string().ends_with("StorageBuffer>");
        let moved = match op.name() {
            "spirv.Load" => op.result(0),
            "spirv.Store" => op.operand(1),
            "spirv.GroupNonUniformShuffleXor" => {
                return self
                    .capabilities
                    .extend(["GroupNonUniform", "GroupNonUniformShuffle"]);
            }
            _ => return,
        };
        let storage = match moved.ty().int_width() {
            Some(8) => "StorageBuffer8BitAccess",
            Some(16) => "StorageBuffer16BitAccess",
            _ => return,
        };
        if in_buffer(op.operand(0).ty()) {
            self.capabilities.insert(storage);
        }
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let mut all = vec!["Shader"];
        all.extend(&self.capabilities);
        if !self.float_widths.is_empty() {
            all.extend(FLOAT_CONTROLS);
        }
        all
    }

    /// The version, capabilities and extensions.
    fn triple(&self) -> String {
        let capabilities = self.capabilities();
        let extension = |capability: &&str| match *capability {
            "StorageBuffer8BitAccess" => Some("SPV_KHR_8bit_storage"),
            "RoundingModeRTE" => Some("SPV_KHR_float_controls"),
            _ => None,
        };
        let extensions: Vec<_> = capabilities.iter().filter_map(extension).collect();
        let (capabilities, extensions) = (capabilities.join(", "), extensions.join(", "));
        format!("#spirv.vce<v1.3, [{capabilities}], [{extensions}]>")
    }
}
