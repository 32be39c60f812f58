//! The chip that is stood in for.

use std::{env, fmt};

use amd_machine::TargetId;
use driver_model::{Status, explain};
use drykiln_target::Target;

const VARIABLE: &str = "DRYKILN_SIM_CHIP";

pub(crate) struct Chip {
    pub name: String,
    /// `None` if the chip has no such mode.
    sramecc: Option<bool>,
    xnack: Option<bool>,
    /// That of a chip that drykiln does not know is gfx1100's.
    pub target: Target,
}

impl Chip {
    /// A mode that the variable leaves out is as a real chip has it by default.
    pub fn from_environment() -> Result<Self, Status> {
        let id = env::var(VARIABLE).unwrap_or_else(|_| "gfx942".into());
        let name = id.split(':').next().unwrap_or_default();
        let target = match name.parse::<Target>() {
            _ if !name.starts_with("gfx") => return Err(Status::NoDevice),
            Err(_) if name == id => "gfx1100".parse(),
            _ => id.parse::<Target>(),
        };
        let target = target.map_err(|why| explain(why, Status::InvalidValue))?;
        let mode = |wanted, by_default| {
            let named = target.modes().find(|&(mode, _)| mode == wanted);
            (target.cdna_generation()).map(|_| named.map_or(by_default, |(_, is_on)| is_on))
        };
        Ok(Self {
            name: name.into(),
            sramecc: mode("sramecc", true),
            xnack: mode("xnack", false),
            target,
        })
    }

    pub fn runs(&self, code: TargetId) -> bool {
        let suits = |mode: Option<bool>, own| mode.is_none() || mode == own;
        code.chip == self.name && suits(code.sramecc, self.sramecc) && suits(code.xnack, self.xnack)
    }
}

/// Its target id.
impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (mode, is_on) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = is_on {
                write!(f, ":{mode}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
