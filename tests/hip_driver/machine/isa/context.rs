//! What an instruction works on.

use crate::alu::Wide;
use crate::error::Outcome;
use crate::memory::Global;
use crate::wave::Wave;

pub struct Context<'a, 'm> {
    pub wave: &'a mut Wave,
    pub lds: &'a mut [u8],
    pub global: &'a mut Global<'m>,
    pub temporaries: &'a mut Temporaries,
}

/// Room for a vector instruction's operands, which is too large to clear for each.
#[repr(align(64))]
pub struct Temporaries {
    pub sources: [Wide; 4],
    pub results: [Wide; 2],
}

impl Default for Temporaries {
    fn default() -> Self {
        Self {
            sources: [[[0; 64]; 2]; 4],
            results: [[[0; 64]; 2]; 2],
        }
    }
}

pub type Routine = Box<dyn Fn(&mut Context<'_, '_>) -> Outcome + Send>;

pub fn routine(run: impl Fn(&mut Context<'_, '_>) -> Outcome + Send + 'static) -> Option<Routine> {
    Some(Box::new(run))
}

/// A routine that needs only the wave, and cannot fail.
pub fn on_wave(run: impl Fn(&mut Wave) + Send + 'static) -> Option<Routine> {
    routine(move |cx| {
        run(cx.wave);
        Ok(())
    })
}
