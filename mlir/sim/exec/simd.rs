//! Compiles code once for each vector width, and picks the widest that the host has.
//!
//! This is one of the crate's two uses of `unsafe`: a call into code built for a wider
//! instruction set. Only what is inlined gets that set, so the closures given to this module, and
//! what they call, are marked `#[inline(always)]`. Results are the same at every width.
#![allow(unsafe_code)]

use super::{Context, Mask, Outcome, Routine};

#[cfg(target_arch = "x86_64")]
macro_rules! instruction_set {
    ($name:ident: $($feature:tt),*) => {
        mod $name {
            use super::*;

            #[inline]
            pub fn is_present() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            pub fn run<R>(work: impl FnOnce() -> R) -> R {
                work()
            }

            // A closure takes the features of the function that it is written in.
            $(#[target_feature(enable = $feature)])*
            #[allow(clippy::redundant_closure)]
            pub fn routine(
                work: impl Fn(&mut Context, Mask) -> Outcome + Send + Sync + 'static,
            ) -> Routine {
                Box::new(move |cx, lanes| work(cx, lanes))
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
instruction_set!(avx512: "avx512f", "avx512bw", "avx512dq", "avx512vl", "bmi1", "bmi2", "popcnt");
#[cfg(target_arch = "x86_64")]
instruction_set!(avx2: "avx2", "fma", "bmi1", "bmi2", "popcnt");

macro_rules! widest {
    ($function:ident($work:ident)) => {
        #[cfg(target_arch = "x86_64")]
        if avx512::is_present() {
            // SAFETY: the host has every feature that the function is compiled with.
            return unsafe { avx512::$function($work) };
        } else if avx2::is_present() {
            // SAFETY: as above.
            return unsafe { avx2::$function($work) };
        }
    };
}

#[inline(always)]
pub fn run<R>(work: impl FnOnce() -> R) -> R {
    widest!(run(work));
    work()
}

/// Makes the choice once, for all the routine's runs.
pub fn routine(work: impl Fn(&mut Context, Mask) -> Outcome + Send + Sync + 'static) -> Routine {
    widest!(routine(work));
    Box::new(work)
}
