//! The counters, on accesses whose cost is known.

use drykiln_sim::{Counters, Options, Profile};

use crate::{device, kernel};

fn profile(body: &str, blocks: u32) -> Profile {
    let options = Options {
        profile: true,
        sanitize: false,
        ..Options::default()
    };
    let device = &mut device(options);
    let test = kernel(32, body)
        .blocks(blocks)
        .with(".global .b8 data[4096];");
    test.run_on(device).unwrap();
    device.take_profile()
}

/// One warp's access, with `stride` bytes from lane to lane.
fn access(instruction: &str, stride: u32) -> Counters {
    let base = if instruction.contains("shared") {
        "tile"
    } else {
        "data"
    };
    let body = format!("mov.u64 x0, {base}; mad.wide.u32 x0, tid, {stride}, x0; {instruction};");
    profile(&body, 1).kernels[0].totals
}

#[test]
fn global_accesses_move_whole_sectors() {
    for (instruction, stride, requested, moved) in [
        ("ld.global.u32 r0, [x0]", 4, 128, 128),
        ("ld.global.u32 r0, [x0+4]", 4, 128, 160),
        ("ld.global.u32 r0, [x0]", 0, 128, 32),
        ("st.global.u8 [x0], 1", 64, 32, 1024),
        ("st.v4.u32 [x0], {0, 0, 0, 0}", 16, 512, 512),
    ] {
        let counters = access(instruction, stride);
        let bytes = (counters.global_bytes_requested, counters.global_bytes_moved);
        assert_eq!(bytes, (requested, moved), "{instruction} by {stride}");
    }
}

#[test]
fn bank_conflicts_are_extra_passes() {
    let ldmatrix = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r0, r1, r2, r3}, [x0]";
    for (instruction, stride, conflicts) in [
        ("ld.shared.u32 r0, [x0]", 0, 0),
        ("ld.shared.u16 r0, [x0]", 2, 0),
        ("ld.shared.u32 r0, [x0]", 8, 1),
        ("st.shared.u32 [x0], 0", 128, 31),
        ("st.shared.u32 [x0], 0", 132, 0),
        ("ld.shared.v2.u32 {r0, r1}, [x0]", 8, 0),
        ("ld.shared.v4.u32 {r0, r1, r2, r3}, [x0]", 32, 4),
        (ldmatrix, 128, 28),
        (ldmatrix, 144, 0),
    ] {
        let counters = access(instruction, stride);
        let counts = (counters.shared_accesses, counters.shared_bank_conflicts);
        assert_eq!(counts, (1, conflicts), "{instruction} by {stride}");
    }
}

#[test]
fn counters_are_given_by_source_line_and_by_opcode() {
    let profile = profile(
        "\n ld.global.u32 r0, [own];\n add.u32 r0, r0, 1; st.u32 [own], r0;",
        9000,
    );
    let json: serde_json::Value = serde_json::from_str(&profile.to_json()).unwrap();
    let kernel = &json["kernels"][0];
    assert_eq!(kernel["name"], "test");
    assert_eq!(kernel["global_bytes_moved"], 2 * 9000 * 128);
    assert_eq!(kernel["opcodes"]["ld.global"], 9000);

    let table = profile.to_string();
    let row = table
        .lines()
        .find(|row| row.ends_with("test.mlir:1"))
        .unwrap();
    let cells: Vec<_> = row.split_whitespace().collect();
    assert_eq!(
        cells,
        ["9000", "1152000", "1152000", "0", "0", "test.mlir:1"]
    );
}
