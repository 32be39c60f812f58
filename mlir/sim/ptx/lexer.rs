//! Splits PTX into tokens, and offers them one at a time.

use super::Literal;
use crate::Error;

/// A name, directive, number, quoted string or punctuation mark. It is empty at the end.
#[derive(Clone, Copy, Default)]
struct Token<'a> {
    text: &'a str,
    line: u32,
}

pub struct Tokens<'a> {
    rest: &'a str,
    next: Token<'a>,
    previous_line: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self {
            rest: text,
            next: Token { text: "", line: 1 },
            previous_line: 1,
        };
        tokens.advance();
        tokens
    }

    pub fn peek(&self) -> &'a str {
        self.next.text
    }

    pub fn line(&self) -> u32 {
        self.next.line
    }

    /// Whether the next token is on the line of the last: a few directives end with their line.
    pub fn continues_line(&self) -> bool {
        !self.peek().is_empty() && self.next.line == self.previous_line
    }

    pub fn skip_line(&mut self) {
        while self.continues_line() {
            self.advance();
        }
    }

    pub fn advance(&mut self) -> &'a str {
        let token = self.next;
        self.previous_line = token.line;
        self.skip_blanks();
        (self.next.text, self.rest) = self.rest.split_at(token_length(self.rest));
        token.text
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest;
            let length = if rest.starts_with("//") {
                rest.find('\n').unwrap_or(rest.len())
            } else if let Some(comment) = rest.strip_prefix("/*") {
                comment.find("*/").map_or(rest.len(), |end| end + 4)
            } else {
                let is_blank = |c: char| c.is_ascii_whitespace() || c == '\0';
                rest.len() - rest.trim_start_matches(is_blank).len()
            };
            if length == 0 {
                return;
            }
            self.next.line += rest[..length].matches('\n').count() as u32;
            self.rest = &rest[length..];
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Error> {
        match self.eat(text) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{text}`"))),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        let message = match self.peek() {
            "" => format!("expected {what}, found the end"),
            found => format!("expected {what}, found `{found}`"),
        };
        Error::invalid_ptx(self.line(), message)
    }

    pub fn skip_past(&mut self, end: &str) -> Result<(), Error> {
        while !self.peek().is_empty() && self.peek() != end {
            self.advance();
        }
        self.expect(end)
    }

    pub fn at_name(&self) -> bool {
        self.peek().starts_with(starts_name)
    }

    pub fn name(&mut self) -> Result<&'a str, Error> {
        match self.at_name() {
            true => Ok(self.advance()),
            false => Err(self.expected("a name")),
        }
    }

    pub fn string(&mut self) -> Result<String, Error> {
        let quoted = self.peek().strip_prefix('"');
        let text = quoted.and_then(|text| text.strip_suffix('"'));
        let text = unescape(text.ok_or_else(|| self.expected("a string"))?);
        self.advance();
        Ok(text)
    }

    pub fn literal(&mut self) -> Result<Literal, Error> {
        let negative = self.eat("-");
        let literal = parse_number(self.peek()).ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(match literal {
            _ if !negative => literal,
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::F32(bits) => Literal::F32(bits ^ 1 << 31),
            Literal::F64(bits) => Literal::F64(bits ^ 1 << 63),
        })
    }

    pub fn integer<T: TryFrom<i64>>(&mut self) -> Result<T, Error> {
        let line = self.line();
        let value = match self.literal()? {
            Literal::Integer(value) => T::try_from(value as i64).ok(),
            _ => None,
        };
        value.ok_or_else(|| Error::invalid_ptx(line, "the number is not an integer in range"))
    }

    /// The `+ 8` or `- 8` after a name, if there is one.
    pub fn offset(&mut self) -> Result<i64, Error> {
        match self.eat("+") || self.peek() == "-" {
            true => self.integer(),
            false => Ok(0),
        }
    }

    /// Items separated by commas, up to and including `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        if self.eat(end) {
            return Ok(items);
        }
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.expect(end).map(|()| items);
            }
        }
    }
}

fn starts_name(c: char) -> bool {
    c.is_ascii_alphabetic() || matches!(c, '_' | '$' | '%')
}

fn token_length(text: &str) -> usize {
    let Some(first) = text.chars().next() else {
        return 0;
    };
    let bytes = text.as_bytes();
    let mut end = first.len_utf8();
    if first == '"' {
        while end < bytes.len() && !matches!(bytes[end], b'"' | b'\n') {
            end += 1 + usize::from(matches!(bytes[end..], [b'\\', b'"' | b'\\', ..]));
        }
        return end + usize::from(bytes.get(end) == Some(&b'"'));
    }
    if !(starts_name(first) || first == '.' || first.is_ascii_digit()) {
        return end;
    }
    loop {
        end += match bytes[end..] {
            [b':', b':', ..] => 2,
            // An opcode keeps its modifiers, but `.reg.b32` is two directives.
            [b'.', ..] if first != '.' => 1,
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal(&text[..end]) => 2,
            [c, ..] if c.is_ascii_alphanumeric() || c == b'_' || c == b'$' => 1,
            _ => return end,
        };
    }
}

fn is_decimal(text: &str) -> bool {
    text.bytes().all(|c| c.is_ascii_digit() || c == b'.')
}

fn parse_number(text: &str) -> Option<Literal> {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let text = text.strip_suffix('U').unwrap_or(text);
    let digits = |digits, radix| u64::from_str_radix(digits, radix).ok();
    Some(match text.split_at_checked(2).unwrap_or_default() {
        ("0f" | "0F", hex) => Literal::F32(digits(hex, 16)?.try_into().ok()?),
        ("0d" | "0D", hex) => Literal::F64(digits(hex, 16)?),
        ("0x" | "0X", hex) => Literal::Integer(digits(hex, 16)?),
        ("0b" | "0B", binary) => Literal::Integer(digits(binary, 2)?),
        _ if text.contains(['.', 'e', 'E']) => Literal::F64(text.parse::<f64>().ok()?.to_bits()),
        _ => Literal::Integer(digits(text, if text.starts_with('0') { 8 } else { 10 })?),
    })
}

/// LLVM writes the bytes of a file name that are not printable ASCII in octal.
fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
