//! An operand as LLVM prints it.

use std::ops::Range;

use half::f16;

use crate::alu::{Kind, Type, Value};
use crate::waits::SCALARS;
use crate::wave::{EXEC, FLAT_SCRATCH, LDS_APERTURE, M0, Place, SCRATCH_APERTURE, TTMP, VCC};

#[derive(Clone, Copy)]
pub struct Operand {
    pub form: Form,
    /// How many registers it names.
    pub count: usize,
    /// The bits of the register that are meant, if not the lowest.
    pub field: Option<Field>,
    pub sign_extends: bool,
    pub abs: bool,
    pub neg: bool,
}

/// The bits of a constant depend on the type that it is read as.
#[derive(Clone, Copy)]
pub enum Form {
    Place(Place),
    InlineFloat(f64),
    Literal(u32),
}

#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub const HIGH_HALF: Self = Self {
        shift: 16,
        bits: 16,
    };
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        let form = Form::Place(place);
        Self {
            form,
            count: 1,
            field: None,
            sign_extends: false,
            abs: false,
            neg: false,
        }
    }
}

impl Operand {
    pub fn parse(text: &str, first_accumulator: usize) -> Option<Self> {
        let inner = |open, close| {
            Self::parse(
                text.strip_prefix(open)?.strip_suffix(close)?,
                first_accumulator,
            )
        };
        let plain = |form| {
            Some(Self {
                form,
                ..Place::Constant(0).into()
            })
        };
        if let Some(hex) = text.strip_prefix("0x") {
            plain(Form::Literal(u32::from_str_radix(hex, 16).ok()?))
        } else if let Ok(inline) = text.parse::<i64>() {
            Some(Place::Constant(inline as u64).into())
        } else if let Ok(inline) = text.parse() {
            plain(Form::InlineFloat(inline))
        } else if let Some(inner) = inner("-", "").or_else(|| inner("neg(", ")")) {
            Some(Self { neg: true, ..inner })
        } else if let Some(inner) = inner("|", "|") {
            Some(Self { abs: true, ..inner })
        } else if let Some(inner) = inner("sext(", ")") {
            Some(Self {
                sign_extends: true,
                ..inner
            })
        } else if let Some(inner) = inner("", ".h") {
            Some(Self {
                field: Some(Field::HIGH_HALF),
                ..inner
            })
        } else {
            let (place, count) = register(text.trim_end_matches(".l"), first_accumulator)?;
            Some(Self {
                count,
                ..place.into()
            })
        }
    }

    pub fn place(&self, ty: Type) -> Place {
        Place::Constant(match (self.form, ty.bits, ty.kind) {
            (Form::Place(place), ..) => return place,
            (Form::InlineFloat(value), 16, Kind::Float) => f16::from_f64(value).word(),
            (Form::InlineFloat(value), 64, _) => value.word(),
            (Form::InlineFloat(value), ..) => (value as f32).word(),
            (Form::Literal(bits), 64, Kind::Float) => u64::from(bits) << 32,
            (Form::Literal(bits), 64, Kind::Signed) => i64::from(bits.cast_signed()).word(),
            (Form::Literal(bits), ..) => bits.into(),
        })
    }

    /// The place of an operand of 32 bits, or of a register.
    pub fn word(&self) -> Place {
        self.place(u32::TYPE)
    }

    pub fn vector(&self) -> Option<usize> {
        match self.word() {
            Place::Vector(first) => Some(first),
            _ => None,
        }
    }

    /// The operand that starts `words` later.
    pub fn after(&self, words: usize) -> Self {
        let place = match self.word() {
            Place::Scalar(first) => Place::Scalar(first + words),
            Place::Vector(first) => Place::Vector(first + words),
            Place::Constant(bits) => Place::Constant(bits.unbounded_shr(32 * words as u32)),
            other => other,
        };
        Self {
            form: Form::Place(place),
            ..*self
        }
    }

    /// As `waits` numbers them.
    pub fn registers(&self) -> Range<usize> {
        match self.word() {
            Place::Scalar(first) => first..first + self.count,
            Place::Vector(first) => SCALARS + first..SCALARS + first + self.count,
            _ => 0..0,
        }
    }
}

fn register(name: &str, first_accumulator: usize) -> Option<(Place, usize)> {
    let (file, numbers) = name.split_at(name.find(|c| "[0123456789".contains(c)).unwrap_or(0));
    let (first, count) = match numbers.trim_matches(['[', ']']).split_once(':') {
        Some((first, last)) => {
            let first: usize = first.parse().ok()?;
            (first, last.parse::<usize>().ok()? + 1 - first)
        }
        None => (numbers.parse().unwrap_or(0), 1),
    };
    let named = |first: usize| match name.rsplit_once('_') {
        Some((_, "lo")) => (Place::Scalar(first), 1),
        Some((_, "hi")) => (Place::Scalar(first + 1), 1),
        _ => (Place::Scalar(first), 2),
    };
    Some(match (file, name) {
        ("v", _) => (Place::Vector(first), count),
        ("a", _) => (Place::Vector(first_accumulator + first), count),
        ("s", _) => (Place::Scalar(first), count),
        ("ttmp", _) => (Place::Scalar(TTMP + first), count),
        (_, "m0") => (Place::Scalar(M0), 1),
        (_, "vcc" | "vcc_lo" | "vcc_hi") => named(VCC),
        (_, "exec" | "exec_lo" | "exec_hi") => named(EXEC),
        (_, "flat_scratch" | "flat_scratch_lo" | "flat_scratch_hi") => named(FLAT_SCRATCH),
        (_, "null" | "off") => (Place::Constant(0), 0),
        (_, "src_scc") => (Place::Scc, 0),
        (_, "src_shared_base") => (Place::Constant(LDS_APERTURE), 0),
        (_, "src_private_base") => (Place::Constant(SCRATCH_APERTURE), 0),
        _ => return None,
    })
}
