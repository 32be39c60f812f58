//! C's `printf` formats, as glibc prints them.

/// Guards the host's memory against a wild width or precision.
const MAX_WIDTH: usize = 1 << 16;

pub trait Values {
    type Error;
    /// The next value, of 64 bits or of 32.
    fn next(&mut self, is_wide: bool) -> Result<u64, Self::Error>;
    fn string(&mut self, address: u64) -> Result<Vec<u8>, Self::Error>;
}

struct Spec<'a> {
    flags: &'a [u8],
    width: i64,
    precision: Option<usize>,
    length: &'a [u8],
    conversion: u8,
}

pub fn format<V: Values>(mut rest: &[u8], values: &mut V) -> Result<Vec<u8>, V::Error> {
    let mut output = Vec::new();
    loop {
        output.extend(take_while(&mut rest, |c| c != b'%'));
        let start = rest;
        if rest.split_off_first().is_none() {
            return Ok(output);
        }
        let spec = Spec::parse(&mut rest, values)?;
        match spec.conversion {
            b'%' => output.push(b'%'),
            b'c' => output.extend(spec.pad("", &[values.next(false)? as u8], false)),
            b's' => {
                let mut text = match values.next(true)? {
                    0 => b"(null)".to_vec(),
                    address => values.string(address)?,
                };
                text.truncate(spec.precision.unwrap_or(usize::MAX));
                output.extend(spec.pad("", &text, false));
            }
            b'p' => output.extend(match values.next(true)? {
                0 => spec.pad("", b"(nil)", false),
                address => spec.pad("0x", format!("{address:x}").as_bytes(), true),
            }),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                output.extend(spec.integer(values.next(spec.bits() == 64)?));
            }
            c if b"fegaFEGA".contains(&c) => {
                output.extend(spec.float(f64::from_bits(values.next(true)?)));
            }
            _ => output.extend(&start[..start.len() - rest.len()]),
        }
    }
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&c| wanted(c)).count());
    taken
}

impl<'a> Spec<'a> {
    fn parse<V: Values>(rest: &mut &'a [u8], values: &mut V) -> Result<Self, V::Error> {
        let mut number = |rest: &mut &[u8]| {
            let number = match take_while(rest, |c| c == b'*').is_empty() {
                true => take_while(rest, |c| c.is_ascii_digit())
                    .iter()
                    .fold(0i32, |n, c| {
                        n.saturating_mul(10).saturating_add((c - b'0').into())
                    }),
                false => values.next(false)? as i32,
            };
            Ok(i64::from(number).clamp(-(MAX_WIDTH as i64), MAX_WIDTH as i64 - 2))
        };
        Ok(Self {
            flags: take_while(rest, |c| b"-+ #0".contains(&c)),
            width: number(rest)?,
            precision: match take_while(rest, |c| c == b'.').is_empty() {
                true => None,
                false => usize::try_from(number(rest)?)
                    .ok()
                    .map(|p| p.min(MAX_WIDTH / 2)),
            },
            length: take_while(rest, |c| b"hlLjzt".contains(&c)),
            conversion: rest.split_off_first().copied().unwrap_or(0),
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn bits(&self) -> u32 {
        match self.length {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], allows_zeros: bool) -> Vec<u8> {
        let missing =
            (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
        let (prefix, spaces) = (prefix.as_bytes(), vec![b' '; missing]);
        let mut text = if self.has(b'-') || self.width < 0 {
            [prefix, body, &spaces].concat()
        } else if self.has(b'0') && allows_zeros {
            [prefix, &vec![b'0'; missing], body].concat()
        } else {
            [&spaces, prefix, body].concat()
        };
        if self.conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    fn integer(&self, bits: u64) -> Vec<u8> {
        let unused = 64 - self.bits();
        let (signed, value) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let marked = |prefix| {
            if self.has(b'#') && value != 0 {
                prefix
            } else {
                ""
            }
        };
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{}{value:o}", marked("0"))),
            _ => (marked("0x"), format!("{value:x}")),
        };
        let digits = if value == 0 { "" } else { &digits };
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(1));
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let (sign, magnitude) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let fixed = |precision: usize| (format!("{magnitude:.precision$}"), String::new());
        let scientific = |precision: usize| {
            let text = format!("{magnitude:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i64>().unwrap_or(0))
        };
        let with_exponent =
            |(digits, exponent): (String, i64)| (digits, format!("e{exponent:+03}"));
        let conversion = self.conversion.to_ascii_lowercase();
        let (mut digits, suffix) = match conversion {
            b'f' => fixed(precision),
            b'e' => with_exponent(scientific(precision)),
            b'g' => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i64).contains(&exponent) => {
                    fixed((precision.max(1) as i64 - 1 - exponent) as usize)
                }
                short => with_exponent(short),
            },
            _ => hexadecimal(magnitude, self.precision),
        };
        if !digits.contains('.') {
            digits.push('.');
        }
        if conversion == b'g' && !self.has(b'#') || conversion == b'a' && self.precision.is_none() {
            digits.truncate(digits.trim_end_matches('0').len());
        }
        let digits = if self.has(b'#') {
            &digits
        } else {
            digits.trim_end_matches('.')
        };
        let prefix = format!("{sign}{}", if conversion == b'a' { "0x" } else { "" });
        self.pad(&prefix, format!("{digits}{suffix}").as_bytes(), true)
    }
}

/// The digits and exponent of `%a`.
fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    let bits = magnitude.to_bits();
    let binade = (bits >> 52).saturating_sub(1);
    let exponent = if bits == 0 { 0 } else { binade as i64 - 1022 };
    let precision = precision.unwrap_or(13);
    let kept = precision.min(13);
    let unit = (1u64 << (4 * (13 - kept))) as f64;
    let significand = ((bits - (binade << 52)) as f64 / unit).round_ties_even() as u64;
    let digits = format!("{significand:00$x}", kept + 1);
    let digits = format!("{}.{:0<precision$}", &digits[..1], &digits[1..]);
    (digits, format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Values for std::slice::Iter<'_, u64> {
        type Error = ();

        fn next(&mut self, _: bool) -> Result<u64, ()> {
            Iterator::next(self).copied().ok_or(())
        }

        fn string(&mut self, _: u64) -> Result<Vec<u8>, ()> {
            Ok(b"text".to_vec())
        }
    }

    #[test]
    fn formats_print_as_in_c() {
        let (minus_five, f) = (-5i64 as u64, f64::to_bits);
        for (pattern, values, expected) in [
            (
                "%d %u %lld %hhu",
                &[minus_five; 4][..],
                "-5 4294967291 -5 251",
            ),
            (
                "[%5d|%-5d|%05d|%+.3d|%.0d]",
                &[7, 7, minus_five, 7, 0],
                "[    7|7    |-0005|+007|]",
            ),
            ("%#x %#o %X %*d", &[255, 8, 0xab, 4, 1], "0xff 010 AB    1"),
            ("%c %.2s %s 100%% %q", &[65, 1, 0], "A te (null) 100% %q"),
            (
                "%f %.0f %#.0f %08.2f",
                &[f(1.5), f(2.5), f(2.0), f(-3.125)],
                "1.500000 2 2. -0003.12",
            ),
            ("%e %.1E", &[f(1234.5), f(1e-100)], "1.234500e+03 1.0E-100"),
            (
                "%g %g %g %g",
                &[f(100000.0), f(1e6), f(0.000125), f(0.0)],
                "100000 1e+06 0.000125 0",
            ),
            (
                "%a %.1a %5f %F",
                &[f(1.0), f(0.1), f(f64::NAN), f(-f64::INFINITY)],
                "0x1p+0 0x1.ap-4   nan -INF",
            ),
        ] {
            let printed = format(pattern.as_bytes(), &mut values.iter()).unwrap();
            assert_eq!(String::from_utf8(printed).unwrap(), expected);
        }
    }
}
