//! The Vulkan device under the validation layer, and at its limits.

use std::fs;

use drykiln_manifest::{Kernel, Parameter};

use crate::{
    commands::{MAIN, with_inputs},
    fixture::{Fixture, bytes},
};

#[test]
fn calls_are_clean_under_synchronisation_validation() {
    let fixture = with_inputs(Fixture::new());
    fixture.save("steps.npy", "<i4", "", &1100i32.to_le_bytes());
    fixture.save("a.npy", "<f4", "", &bytes(&[1.0]));
    let settings = "khronos_validation.validate_sync = true\n\
                    khronos_validation.syncval_shader_accesses_heuristic = true\n\
                    khronos_validation.report_flags = error,warn\n\
                    khronos_validation.log_filename = layer.log\n";
    fs::write(fixture.path("vk_layer_settings.txt"), settings).unwrap();
    let layers = drykiln_bundle::find("vulkan").unwrap();
    let layers = layers.to_str().unwrap();
    let variables = [
        ("VK_LAYER_PATH", layers),
        ("LD_LIBRARY_PATH", layers),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
    ];
    let line = "bench lib.so --device vulkan --check --seconds 0 --entry iterate \
                --input steps.npy --input a.npy --input x.npy --input x.npy";
    fixture.run(line, &variables).succeeds().says("agrees");
    // Only the layer creates the log, so this also shows that it was loaded.
    assert_eq!(fs::read_to_string(fixture.path("layer.log")).unwrap(), "");
}

#[test]
fn a_kernel_beyond_the_device_is_refused_before_the_driver_sees_it() {
    let refusal = |edit: fn(&mut Kernel), words| {
        let fixture = Fixture::with(|manifest| edit(&mut manifest.variants[1].kernels[0]));
        let outcome = with_inputs(fixture).run(&format!("{MAIN} --device vulkan"), &[]);
        outcome.fails_with(&format!("kernel `axpy` needs {words}"));
    };
    refusal(
        |kernel| {
            kernel
                .vulkan
                .as_mut()
                .unwrap()
                .capabilities
                .push("Kernel".into())
        },
        "the SPIR-V capabilities Kernel, which the device lacks",
    );
    refusal(
        |kernel| kernel.vulkan.as_mut().unwrap().min_subgroup_size = 256,
        "256 threads in a subgroup",
    );
    refusal(
        |kernel| kernel.shared_bytes = 1 << 20,
        "1048576 bytes of shared memory",
    );
    refusal(
        |kernel| kernel.block = Some([64, 64, 1]),
        "4096 threads in a block",
    );
    refusal(
        |kernel| kernel.parameters = vec![Parameter::F64; 600],
        "4800 bytes of scalar arguments",
    );
}

#[test]
fn a_missing_driver_is_an_error_and_never_a_fallback() {
    let outcome = Fixture::new().run(
        "lib.so --device vulkan",
        &[("VK_DRIVER_FILES", "/dev/null")],
    );
    outcome.fails_with("cannot open the vulkan device: no driver");
}
