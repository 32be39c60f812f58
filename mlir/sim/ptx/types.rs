//! PTX's types and state spaces.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Pred,
    /// Untyped, of so many bits.
    B(u32),
    U(u32),
    S(u32),
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    Tf32,
    F32,
    F64,
    E4m3,
    E4m3x2,
    E5m2,
    E5m2x2,
}

impl Type {
    pub const B32: Self = Self::B(32);
    pub const B64: Self = Self::B(64);

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Pred,
            "f16" => Self::F16,
            "f16x2" => Self::F16x2,
            "bf16" => Self::Bf16,
            "bf16x2" => Self::Bf16x2,
            "tf32" => Self::Tf32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            "e4m3" => Self::E4m3,
            "e4m3x2" => Self::E4m3x2,
            "e5m2" => Self::E5m2,
            "e5m2x2" => Self::E5m2x2,
            _ => match name.split_at_checked(1)? {
                (kind, bits @ ("8" | "16" | "32" | "64")) => {
                    let bits = bits.parse().ok()?;
                    match kind {
                        "b" => Self::B(bits),
                        "u" => Self::U(bits),
                        "s" => Self::S(bits),
                        _ => return None,
                    }
                }
                _ => return None,
            },
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::B(bits) | Self::U(bits) | Self::S(bits) => bits,
            Self::E4m3 | Self::E5m2 => 8,
            Self::F16 | Self::Bf16 | Self::E4m3x2 | Self::E5m2x2 => 16,
            Self::Pred | Self::F16x2 | Self::Bf16x2 | Self::Tf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::B(_) | Self::U(_) | Self::S(_))
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S(_))
    }

    /// The type of each half of a packed pair; any other type is its own element.
    pub fn element(self) -> Self {
        match self {
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            Self::E4m3x2 => Self::E4m3,
            Self::E5m2x2 => Self::E5m2,
            _ => self,
        }
    }

    pub fn is_pair(self) -> bool {
        self.element() != self
    }

    /// The integer that the low bits of a register stand for.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() {
            ((bits << unused) as i64 >> unused).into()
        } else {
            (bits << unused >> unused).into()
        }
    }

    /// The nearest value that an integer type holds.
    pub fn saturate(self, value: i128) -> i128 {
        let count = 1i128 << self.bits();
        let least = if self.is_signed() { -count / 2 } else { 0 };
        value.clamp(least, least + count - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            // An address says by itself which block's shared memory it is in.
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }
}
