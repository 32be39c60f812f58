//! Branches, calls, barriers and waits.

use super::context::{Routine, on_wave, routine};
use super::decoder::{Decoder, number};
use crate::error::{FaultKind, fail};
use crate::waits::Queue;
use crate::wave::{Place, State, VCC, Wave};

/// They change only when things happen.
const HINTS: [&str; 7] = [
    "clause",
    "delay_alu",
    "nop",
    "set_inst_prefetch_distance",
    "setprio",
    "wait_alu",
    "waitcnt_depctr",
];

/// How the names of the others begin.
const STARTS: [&str; 11] = [
    "barrier", "branch", "cbranch", "endpgm", "getpc", "sendmsg", "setpc", "sleep", "swappc",
    "trap", "wait",
];

pub fn has(name: &str) -> bool {
    HINTS.contains(&name) || STARTS.iter().any(|start| name.starts_with(start))
}

pub fn decode(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    let next = d.next;
    match name {
        // Stores have no result to wait for, and a barrier's second half does the work of both.
        _ if HINTS.contains(&name) => nothing(d),
        "waitcnt_vscnt" | "wait_storecnt" | "wait_expcnt" | "wait_samplecnt" | "wait_bvhcnt" => {
            nothing(d)
        }
        "barrier_signal" if d.whole_text() == "-1" => nothing(d),
        "sendmsg" if d.whole_text() == "sendmsg(MSG_DEALLOC_VGPRS)" => nothing(d),
        _ if name.starts_with("wait") => {
            let limits = limits(name, d.whole_text())?;
            on_wave(move |wave| {
                limits
                    .iter()
                    .for_each(|&(queue, left)| wave.waits.wait(queue, left))
            })
        }

        "barrier" | "barrier_wait" => enter(d, State::AtBarrier),
        "sleep" => enter(d, State::Sleeping),
        "endpgm" => enter(d, State::Ended),
        "trap" => {
            d.whole_text();
            routine(|_| fail(FaultKind::Trap, None, "the kernel trapped"))
        }

        "branch" => branch(d, |_| true),
        "cbranch_scc0" => branch(d, |wave| !wave.scc),
        "cbranch_scc1" => branch(d, |wave| wave.scc),
        "cbranch_vccz" => branch(d, |wave| wave.mask(Place::Scalar(VCC)) == 0),
        "cbranch_vccnz" => branch(d, |wave| wave.mask(Place::Scalar(VCC)) != 0),
        "cbranch_execz" => branch(d, |wave| wave.exec() == 0),
        "cbranch_execnz" => branch(d, |wave| wave.exec() != 0),
        "getpc_b64" | "setpc_b64" | "swappc_b64" => {
            let link = if name == "setpc_b64" {
                Place::Constant(0)
            } else {
                d.operand()?.word()
            };
            let target = if name == "getpc_b64" {
                Place::Constant(next)
            } else {
                d.operand()?.word()
            };
            d.ends_line = true;
            on_wave(move |wave| {
                wave.pc = wave.get(target, 64, 0);
                wave.set(link, 64, 0, next);
            })
        }
        _ => None,
    }
}

/// Writes back or invalidates a cache, which is counted like a load where it has an answer.
pub fn cache(d: &mut Decoder<'_>, name: &str) -> Option<Routine> {
    d.whole_text();
    match d.architecture().is_cdna() || name == "inv" {
        true => routine(|cx| cx.wave.waits.issue(Queue::Vector, 0..0)),
        false => nothing(d),
    }
}

fn nothing(d: &mut Decoder<'_>) -> Option<Routine> {
    d.whole_text();
    on_wave(|_| {})
}

fn enter(d: &mut Decoder<'_>, state: State) -> Option<Routine> {
    d.whole_text();
    d.ends_line = true;
    on_wave(move |wave| wave.state = state)
}

fn branch(d: &mut Decoder<'_>, is_taken: fn(&Wave) -> bool) -> Option<Routine> {
    let words = number(d.whole_text())? as i16;
    let target = d.next.wrapping_add_signed(4 * i64::from(words));
    d.ends_line = true;
    on_wave(move |wave| {
        if is_taken(wave) {
            wave.pc = target;
        }
    })
}

/// How many accesses of each queue a wait leaves under way.
fn limits(name: &str, text: &str) -> Option<Vec<(Queue, u32)>> {
    let count = number(text).map(|count| count as u32);
    Some(match name {
        "wait_loadcnt" => vec![(Queue::Vector, count?)],
        "wait_dscnt" => vec![(Queue::Lds, count?)],
        "wait_kmcnt" => vec![(Queue::Scalar, count?)],
        "wait_loadcnt_dscnt" => vec![(Queue::Vector, count? >> 8 & 63), (Queue::Lds, count? & 63)],
        "wait_storecnt_dscnt" => vec![(Queue::Lds, count? & 63)],
        "waitcnt" => {
            let mut limits = Vec::new();
            for counter in text.split(' ') {
                let (counter, count) = counter.strip_suffix(')')?.split_once('(')?;
                let queues: &[Queue] = match counter {
                    "vmcnt" => &[Queue::Vector],
                    "lgkmcnt" => &[Queue::Lds, Queue::Scalar],
                    _ => &[],
                };
                let count = count.parse().ok()?;
                limits.extend(queues.iter().map(|&queue| (queue, count)));
            }
            limits
        }
        _ => return None,
    })
}
