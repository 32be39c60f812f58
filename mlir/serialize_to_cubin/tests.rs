use drykiln_cubin::{Image, Toolkit};
use drykiln_target::Target;

fn toolkit() -> &'static dyn Toolkit {
    drykiln_cubin::toolkit().expect("the real hook overrides the stub")
}

fn chip(name: &str) -> Target {
    name.parse().unwrap()
}

/// A kernel that holds `live` loaded values at once, in at most 32 registers.
fn kernel(name: &str, live: usize) -> String {
    let load = |i| format!("ld.volatile.global.u32 %r{i}, [%address+{}];\n", 4 * i);
    let store = |i| format!("st.volatile.global.u32 [%address], %r{i};\n");
    let body: String = (0..live).map(load).chain((0..live).map(store)).collect();
    format!(
        ".visible .entry {name}(.param .u64 buffer) .maxnreg 32 {{
            .reg .b32 %r<{live}>;
            .reg .b64 %address;
            ld.param.u64 %address, [buffer];
            {body}
            ret;
        }}\n"
    )
}

fn module(target: &str, kernels: &[String]) -> String {
    let kernels = kernels.concat();
    format!(".version 8.8\n.target {target}\n.address_size 64\n{kernels}")
}

#[test]
fn reads_back_the_registers_and_spills_of_each_kernel() {
    let ptx = module("sm_80", &[kernel("light", 2), kernel("heavy", 100)]);
    let cubin = toolkit().assemble(&ptx, &chip("sm_80")).unwrap();
    assert!(cubin.elf.starts_with(b"\x7fELF"));
    let usage = |name| cubin.kernels.iter().find(|k| k.kernel == name).unwrap();
    assert!((2..16).contains(&usage("light").registers));
    assert_eq!(usage("light").spill_bytes, 0);
    assert_eq!(usage("heavy").registers, 32);
    assert!(usage("heavy").spill_bytes >= 4 * (100 - 32));
}

#[test]
fn a_refusal_carries_the_assemblers_reason() {
    let ptx = module("sm_80", &[kernel("k", 1).replace("ret;", "frobnicate;")]);
    let error = toolkit().assemble(&ptx, &chip("sm_80")).unwrap_err();
    assert!(error.starts_with("ptxas failed") && error.contains("frobnicate"));
}

#[test]
fn a_fatbin_holds_every_chip_and_is_reproducible() {
    let build = || {
        let code = ["sm_80", "sm_90a", "sm_100f"].map(|name| {
            let ptx = module(name, &[kernel("k", 1)]);
            let cubin = toolkit().assemble(&ptx, &chip(name)).unwrap().elf;
            (chip(name), ptx, cubin)
        });
        let images = code.each_ref().map(|(target, ptx, cubin)| Image {
            target: *target,
            ptx: ptx.as_bytes(),
            cubin,
        });
        let fatbin = toolkit().bundle(&images).unwrap();
        for Image { cubin, .. } in images {
            assert!(fatbin.windows(cubin.len()).any(|part| part == cubin));
        }
        fatbin
    };
    assert!(build() == build());
}

#[test]
fn libdevice_is_bitcode() {
    assert!(toolkit().libdevice().unwrap().starts_with(b"BC"));
}
