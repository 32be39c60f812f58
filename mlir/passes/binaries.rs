//! Device binaries as `gpu.binary` ops, which is how upstream's host code finds its kernels.

use drykiln_ir::{Attribute, Builder, Context, Operation, Result};
use drykiln_manifest::Format;
use drykiln_pass::{Kind, Pass, PassOption};
use drykiln_target::{Backend, Target};

pub(crate) const ANNOTATION: PassOption = PassOption {
    name: "gpu-binary-annotation",
    kind: Kind::Text("gpu.binary"),
    help: "The attribute of the gpu.module that holds the binary; gpu.binary by default",
};

const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";

pub(crate) fn embed_pass() -> Pass {
    Pass::on_module(
        "gpu-embed-binaries",
        "Replace each gpu.module that gpu-to-cubin or gpu-to-hsaco has annotated with a gpu.binary",
        &[ANNOTATION],
        |module, settings| {
            let name = settings.text(ANNOTATION);
            gpu_modules(module.operation()).try_for_each(|kernels| embed(kernels, name))
        },
    )
}

/// Those that are, or are in, `root`.
pub(crate) fn gpu_modules(root: Operation<'_>) -> impl Iterator<Item = Operation<'_>> {
    root.walk().into_iter().filter(|op| op.is("gpu.module"))
}

fn embed(kernels: Operation<'_>, annotation: &str) -> Result<()> {
    let data = kernels.attribute(annotation).and_then(Attribute::as_bytes);
    let targets = kernels.attribute("targets").and_then(Attribute::as_array);
    let (Some(data), Some(&[target])) = (data, targets.as_deref()) else {
        let message = format!("this module needs a `{annotation}` attribute and one target");
        return Err(kernels
            .error(message)
            .with_help("run gpu-to-cubin or gpu-to-hsaco first"));
    };
    let format = if data.starts_with(FATBIN_MAGIC) {
        "fatbin"
    } else {
        "bin"
    };
    replace(kernels, [object(target, format, data)?]);
    Ok(())
}

/// Replaces a `gpu.module` with what a backend has made of it.
pub(crate) fn replace_with_binaries(
    kernels: Operation<'_>,
    target: &Target,
    binaries: &[drykiln_manifest::Binary],
) -> Result<()> {
    let target = target_attribute(kernels.context(), target)?;
    let objects = binaries.iter().map(|binary| match binary.format {
        Format::Ptx => object(target, "assembly", &binary.data),
        _ => object(target, "bin", &binary.data),
    });
    replace(kernels, objects.collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn replace<'c>(kernels: Operation<'c>, objects: impl IntoIterator<Item = Attribute<'c>>) {
    let context = kernels.context();
    let name = Attribute::string(context, kernels.symbol_name().unwrap_or_default());
    let objects = Attribute::array(context, objects);
    let first = Attribute::parse(context, "#gpu.select_object").ok();
    Builder::before(kernels)
        .op("gpu.binary")
        .attributes([("sym_name", name), ("objects", objects)])
        .attributes(
            kernels
                .attribute("offloadingHandler")
                .or(first)
                .map(|it| ("offloadingHandler", it)),
        )
        .build();
    kernels.erase();
}

fn object<'c>(target: Attribute<'c>, format: &str, data: &[u8]) -> Result<Attribute<'c>> {
    let context = target.context();
    let data = Attribute::bytes(context, data);
    Attribute::parse(
        context,
        &format!("#gpu.object<{target}, {format} = {data}>"),
    )
}

/// Upstream's way to name `target`.
pub(crate) fn target_attribute<'c>(context: &'c Context, target: &Target) -> Result<Attribute<'c>> {
    let chip = target.chip();
    let text = match target.backend() {
        Backend::Nvptx => format!("#nvvm.target<chip = \"{chip}\">"),
        Backend::Amdgpu => {
            let sign = |(mode, is_on)| format!("{}{mode}", if is_on { '+' } else { '-' });
            let features = target.modes().map(sign).collect::<Vec<_>>().join(",");
            let flags = if target.subgroup_size == 64 { "" } else { ", flags = {no_wave64}" };
            format!("#rocdl.target<chip = \"{chip}\", features = \"{features}\"{flags}>")
        }
        Backend::Spirv => {
            "#spirv.target_env<#spirv.vce<v1.3, [Shader], []>, api=Vulkan, #spirv.resource_limits<>>".to_owned()
        }
    };
    Attribute::parse(context, &text)
}
