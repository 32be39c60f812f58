//! What the machine reports, and how it orders waves. The suites of programs judge its arithmetic.

mod assembly;

use amd_machine::{CodeObject, Error, FaultKind};
use assembly::{assemble, fault, launch};

const CHIPS: [&str; 2] = ["gfx942", "gfx1100"];

const LOADS: &str = "global_load_dword v2, v1, s[0:1]; global_load_dword v3, v1, s[0:1] offset:4";
const LDS_LOADS: &str = "ds_read_b32 v2, v1; ds_read_b32 v3, v1 offset:4";
const SCALAR_LOADS: &str = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4";

fn kind(chip: &str, body: &str) -> Option<FaultKind> {
    fault(chip, body).map(|fault| fault.kind)
}

#[test]
fn a_load_is_poison_until_the_wait_that_covers_it() {
    for (loads, wait, register, is_covered) in [
        (LOADS, "expcnt(0)", "v2", false),
        (LOADS, "lgkmcnt(0)", "v2", false),
        (LOADS, "vmcnt(1)", "v2", true),
        (LOADS, "vmcnt(1)", "v3", false),
        (LOADS, "vmcnt(0)", "v3", true),
        (LDS_LOADS, "vmcnt(0)", "v2", false),
        (LDS_LOADS, "lgkmcnt(1)", "v2", true),
        (LDS_LOADS, "lgkmcnt(1)", "v3", false),
        (SCALAR_LOADS, "lgkmcnt(1)", "s4", false),
        (SCALAR_LOADS, "lgkmcnt(0)", "s4", true),
    ] {
        for chip in CHIPS {
            let body = format!("{loads}; s_waitcnt {wait}; v_mov_b32 v4, {register}");
            assert_eq!(
                kind(chip, &body),
                (!is_covered).then_some(FaultKind::Poison),
                "{body}"
            );
        }
    }
}

#[test]
fn a_full_counter_covers_the_oldest_load() {
    let after = |count| {
        let later = "global_load_dword v4, v1, s[0:1]; ".repeat(count);
        kind("gfx942", &format!("{LOADS}; {later} v_mov_b32 v5, v3"))
    };
    assert_eq!([62, 63].map(after), [Some(FaultKind::Poison), None]);
}

#[test]
fn only_cdna_counts_stores_with_loads() {
    let body = "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v0, s[0:1]; \
                s_waitcnt vmcnt(1); v_mov_b32 v4, v2";
    assert_eq!(
        CHIPS.map(|chip| kind(chip, body)),
        [None, Some(FaultKind::Poison)]
    );
}

#[test]
fn only_a_load_of_the_same_queue_may_overwrite_one_under_way() {
    for (write, wanted) in [
        ("global_load_dword v2, v1, s[0:1]", None),
        ("ds_read_b32 v2, v1", Some(FaultKind::Poison)),
        ("v_mov_b32 v2, 0", Some(FaultKind::Poison)),
    ] {
        assert_eq!(
            kind("gfx942", &format!("{LOADS}; {write}")),
            wanted,
            "{write}"
        );
    }
}

#[test]
fn an_access_out_of_bounds_names_its_lane() {
    for (body, lane) in [
        ("global_load_dword v2, v1, s[0:1] offset:128", None),
        ("global_load_dword v2, v1, s[0:1] offset:129", Some(31)),
        ("global_store_dword v1, v0, s[0:1] offset:-1", Some(0)),
        ("global_atomic_add v1, v0, s[0:1] offset:200", Some(14)),
        ("ds_write_b32 v1, v0 offset:128", None),
        ("ds_read2_b32 v[2:3], v1 offset1:40", Some(24)),
        ("scratch_store_dword off, v0, off offset:12", None),
        ("scratch_load_dword v2, v1, off", Some(4)),
    ] {
        for chip in CHIPS {
            let found = fault(chip, body).map(|fault| (fault.kind, fault.lane));
            assert_eq!(
                found,
                lane.map(|lane| (FaultKind::Address, Some(lane))),
                "{body}"
            );
        }
    }
    for body in [
        "s_load_dword s4, s[0:1], 256",
        "s_getpc_b64 s[0:1]; global_store_dword v1, v0, s[0:1]",
    ] {
        assert_eq!(kind("gfx942", body), Some(FaultKind::Address), "{body}");
    }
}

#[test]
fn a_raw_buffer_has_a_base_and_an_end_of_its_own() {
    let copy = |bytes| {
        format!(
            "s_mov_b32 s2, {bytes}; s_mov_b32 s3, 0x27000; s_mov_b32 s4, 128; \
             buffer_load_dword v2, v1, s[0:3], 0 offen offset:4; s_waitcnt vmcnt(0); \
             buffer_store_dword v2, v1, s[0:3], s4 offen"
        )
    };
    for chip in CHIPS {
        let words = launch(chip, &copy(132), 1, 32).unwrap();
        assert_eq!(words, Vec::from_iter((100..132).chain(101..133)));
        let found = fault(chip, &copy(128)).map(|fault| (fault.kind, fault.lane));
        assert_eq!(found, Some((FaultKind::Address, Some(31))));
    }
}

#[test]
fn a_fault_says_where_it_is() {
    let body = "s_lshl_b32 s2, s2, 5; v_add_u32 v1, s2, v1; ds_write_b8 v1, v0";
    let text = launch("gfx942", body, 9, 40).unwrap_err().to_string();
    let (what, place) = text.split_once(" (0x").unwrap();
    assert_eq!(
        what,
        "an access of 1 bytes at offset 256 is out of bounds of LDS of 256, at `ds_write_b8 v1, v0`"
    );
    assert!(
        place.ends_with("18) in kernel `kernel`, block [4, 0, 0], wave 0, lane 32"),
        "{text}"
    );
}

#[test]
fn nothing_unknown_is_passed_over() {
    for body in [
        "v_cubeid_f32 v2, v0, v0, v0",
        "v_add_f32 v2, v0, v0 mul:2",
        ".long 0xffffffff",
    ] {
        for chip in CHIPS {
            assert_eq!(
                kind(chip, body),
                Some(FaultKind::UnknownInstruction),
                "{body}"
            );
        }
    }
    assert_eq!(kind("gfx942", "v_accvgpr_write_b32 a15, v0"), None);
    assert_eq!(
        kind("gfx942", "v_accvgpr_write_b32 a16, v0"),
        Some(FaultKind::Undefined)
    );
    assert_eq!(kind("gfx942", "s_trap 2"), Some(FaultKind::Trap));
}

#[test]
fn wmma_needs_all_lanes_and_the_same_factors_in_both_halves() {
    for (before, wanted) in [
        ("v_and_b32 v8, 15, v0", None),
        ("v_mov_b32 v8, v0", Some(FaultKind::Undefined)),
        ("s_mov_b32 exec_lo, 0xffff", Some(FaultKind::Undefined)),
    ] {
        let body = format!("{before}; v_wmma_f32_16x16x16_f16 v[16:23], v[8:15], v[8:15], 0");
        assert_eq!(kind("gfx1100", &body), wanted, "{before}");
    }
}

#[test]
fn a_barrier_orders_waves_and_its_absence_shows() {
    let reversed = |barrier| {
        let body = format!(
            "ds_write_b32 v1, v0; s_waitcnt lgkmcnt(0); {barrier}; v_xor_b32 v2, 252, v1; \
             ds_read_b32 v2, v2; s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[0:1]"
        );
        launch("gfx1100", &body, 1, 64)
            .unwrap()
            .into_iter()
            .eq((0..64).rev())
    };
    assert_eq!(["s_barrier", "s_nop 0"].map(reversed), [true, false]);
}

#[test]
fn blocks_that_spin_on_each_other_all_end() {
    // Each adds its threads to the first word, and goes on once all three have.
    let body = "v_mov_b32 v1, 0; v_mov_b32 v2, 1; global_atomic_add v1, v2, s[0:1]; \
                spin: global_load_dword v2, v1, s[0:1]; s_waitcnt vmcnt(0); \
                v_readfirstlane_b32 s4, v2; s_cmp_lg_u32 s4, 115; s_cbranch_scc1 spin";
    for chip in CHIPS {
        assert_eq!(launch(chip, body, 3, 5).unwrap()[..2], [115, 101]);
    }
}

#[test]
fn bad_launches_and_code_objects_are_refused() {
    for (blocks, threads) in [(0, 1), (1, 257), (1 << 24, 256)] {
        assert!(matches!(
            launch("gfx942", "", blocks, threads),
            Err(Error::Launch(_))
        ));
    }
    let bytes = assemble("gfx942", "");
    assert_eq!(
        CodeObject::load(&bytes).unwrap().target().to_string(),
        "gfx942"
    );
    for size in (0..bytes.len()).step_by(97) {
        assert!(matches!(
            CodeObject::load(&bytes[..size]),
            Err(Error::CodeObject(_))
        ));
    }
}
