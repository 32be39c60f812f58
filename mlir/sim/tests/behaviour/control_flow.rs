//! Divergence, calls, barriers, and the order in which things happen.

use drykiln_sim::{FaultKind, Options};

use crate::{device, kernel};

#[test]
fn lanes_leave_a_loop_at_different_times() {
    let collatz = "
        add.u32 r0, id, 1; mov.u32 r1, 0;
        next: setp.eq.u32 p0, r0, 1; @p0 bra done;
        add.u32 r1, r1, 1; and.b32 r2, r0, 1; setp.eq.u32 p1, r2, 1; @p1 bra odd;
        shr.u32 r0, r0, 1; bra next;
        done: st.u32 [own], r1; ret;
        odd: mad.lo.u32 r0, r0, 3, 1; bra next;";
    let next = |&n: &u32| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps = |id: u32| std::iter::successors(Some(id + 1), next).count() as u32 - 1;
    kernel(77, collatz).blocks(5).gives(steps);
}

#[test]
fn lanes_meet_again_after_a_block_that_is_laid_out_last() {
    let body = "
        setp.lt.u32 p0, tid, 5; @p0 bra cold;
        join: activemask.b32 r0; st.u32 [own], r0; ret;
        cold: add.u32 r1, r1, 1; bra join;";
    kernel(32, body).gives(|_| u32::MAX);
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    let body = "
        rem.u32 r0, tid, 3; table: .branchtargets zero, one, two; brx.idx r0, table;
        one: mov.u32 r1, 11; bra join;
        zero: mov.u32 r1, 10; bra join;
        two: mov.u32 r1, 12;
        join: shfl.sync.bfly.b32 r1, r1, 1, 31, -1; st.u32 [own], r1;";
    kernel(32, body).gives(|tid| 10 + (tid ^ 1) % 3);
}

const FIBONACCI: &str = "
    .func (.param .b32 result) fibonacci(.param .b32 n_param) {
      .reg .b32 n, a, b; .reg .pred p;
      .param .b32 argument; .param .b32 answer;
      ld.param.b32 n, [n_param];
      st.param.b32 [result], n;
      setp.lt.u32 p, n, 2; @p ret;
      sub.u32 a, n, 1; st.param.b32 [argument], a;
      call (answer), fibonacci, (argument); ld.param.b32 a, [answer];
      sub.u32 b, n, 2; st.param.b32 [argument], b;
      call (answer), fibonacci, (argument); ld.param.b32 b, [answer];
      add.u32 a, a, b; st.param.b32 [result], a;
    }
    .func (.param .b32 result) identity(.param .b32 n_param) {
      .reg .b32 n; ld.param.b32 n, [n_param]; st.param.b32 [result], n;
    }
    .global .u64 functions[2] = {fibonacci, identity};";

#[test]
fn calls_may_be_divergent_indirect_and_recursive() {
    let body = "
        .param .b32 argument; .param .b32 answer;
        and.b32 r0, tid, 1; mov.u64 x0, functions; mad.wide.u32 x0, r0, 8, x0; ld.u64 x0, [x0];
        rem.u32 r1, tid, 13; st.param.b32 [argument], r1;
        shape: .callprototype (.param .b32 _) _ (.param .b32 _);
        call (answer), x0, (argument), shape;
        ld.param.b32 r1, [answer]; st.u32 [own], r1;";
    let fibonacci = |n| (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
    let expected = |tid| {
        if tid % 2 == 0 {
            fibonacci(tid % 13)
        } else {
            tid % 13
        }
    };
    kernel(45, body).with(FIBONACCI).gives(expected);
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let test = kernel(32, "call again;").with(".func again() { .loc 1 9 1\n call again; }");
    test.fails(FaultKind::StackOverflow, 9);
}

#[test]
fn one_generic_load_may_reach_every_state_space() {
    let body = "
        .local .align 4 .b8 stack[8];
        mov.u64 x0, stack; cvta.local.u64 x0, x0; st.u32 [x0+4], 100; add.u64 x0, x0, 4;
        cvt.u64.u32 x1, cell; cvta.shared.u64 x1, x1; st.u32 [x1], 200;
        rem.u32 r0, tid, 4; mov.u64 x2, own;
        setp.eq.u32 p0, r0, 0; @p0 mov.u64 x2, x0;
        setp.eq.u32 p0, r0, 1; @p0 mov.u64 x2, x1;
        setp.eq.u32 p0, r0, 2; @p0 cvta.const.u64 x2, constants+4;
        ld.u32 r1, [x2]; st.u32 [own], r1;";
    let test = kernel(40, body).with(".const .u32 constants[] = {1, 300};");
    test.gives(|tid| [100, 200, 300, tid][tid as usize % 4]);
}

#[test]
fn lanes_of_one_warp_can_contend_for_a_lock() {
    let body = "
        setp.eq.u32 p0, tid, 0; @p0 st.shared.v2.u32 [tile], {0, 0}; bar.sync 0;
        spin: atom.acquire.cta.shared.cas.b32 r0, [tile], 0, 1; setp.ne.u32 p1, r0, 0; @p1 bra spin;
        ld.shared.u32 r1, [tile+4]; add.u32 r1, r1, 1; st.shared.u32 [tile+4], r1;
        atom.release.cta.shared.exch.b32 r0, [tile], 0;
        bar.sync 0; ld.shared.u32 r1, [tile+4]; st.u32 [own], r1;";
    kernel(40, body).gives(|_| 40);
}

#[test]
fn a_named_barrier_hands_data_to_an_earlier_warp() {
    let body = "
        setp.ge.u32 p0, tid, 64; @p0 bra producer;
        setp.ge.u32 p0, tid, 32; @p0 ret;
        bar.sync 3, 64; ld.shared.u32 r0, [cell+256]; st.u32 [own], r0; ret;
        producer: st.shared.u32 [cell], tid; bar.arrive 3, 64;";
    kernel(96, body).gives(|tid| if tid < 32 { tid + 64 } else { tid });
}

#[test]
fn atomics_take_effect_in_grid_order() {
    let body = "atom.global.add.u32 r0, [counter], 3; st.u32 [own], r0;";
    kernel(64, body)
        .blocks(3000)
        .with(".global .u32 counter;")
        .gives(|id| 3 * id);
}

#[test]
fn output_comes_in_grid_order_and_stops_at_the_first_fault() {
    let body = "
        .local .align 8 .b8 values[16]; .param .b64 format; .param .b64 list; .param .b32 count;
        mov.u32 r0, 0; again: add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 2000; @p0 bra again;
        st.local.u32 [values], id; st.local.f64 [values+8], 0.25;
        cvta.local.u64 x0, values; st.param.b64 [list], x0; mov.u64 x0, text; st.param.b64 [format], x0;
        call (count), vprintf, (format, list);
        setp.ge.u32 p0, id, 150; @p0 trap;";
    // "%d %g\n"
    let text = ".global .b8 text[7] = {37, 100, 32, 37, 103, 10};";
    let device = &mut device(Options {
        threads: 4.try_into().unwrap(),
        ..Options::default()
    });
    let error = kernel(1, body)
        .blocks(400)
        .with(text)
        .run_on(device)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "test.mlir:6:1: the kernel executed a trap \
         (kernel `test`, block [150, 0, 0], thread [0, 0, 0])"
    );
    let expected: String = (0..=150).map(|id| format!("{id} 0.25\n")).collect();
    assert_eq!(String::from_utf8(device.take_output()).unwrap(), expected);
}
