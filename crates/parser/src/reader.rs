//! A JSON reader that notes each repair, and tells cut-off text from malformed text.

use serde_json::{Map, Number, Value};

use crate::{Error, Found, MAX_DEPTH, Repair};

pub(crate) fn read(text: &str, at: usize) -> Result<Found, Error> {
    let mut reader = Reader { text, at, repairs: Vec::new() };
    reader.peek()?;
    let start = reader.at;
    let value = reader.value(0)?;
    Ok(Found { value, span: start..reader.at, repairs: reader.repairs })
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    repairs: Vec<Repair>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn malformed<T>(&self) -> Result<T, Error> {
        Err(Error::Malformed { at: self.at })
    }

    fn note(&mut self, repair: Repair) {
        if !self.repairs.contains(&repair) {
            self.repairs.push(repair);
        }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<u8, Error> {
        self.at += self.rest().bytes().take_while(u8::is_ascii_whitespace).count();
        self.rest().bytes().next().ok_or(Error::CutOff)
    }

    fn take(&mut self, byte: u8) -> Result<bool, Error> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        match self.peek()? {
            b'{' | b'[' if depth == MAX_DEPTH => Err(Error::TooDeep),
            b'{' => {
                let mut members = Map::new();
                self.sequence(b'}', |reader| reader.member(&mut members, depth))?;
                Ok(Value::Object(members))
            }
            b'[' => {
                let mut items = Vec::new();
                self.sequence(b']', |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
                Ok(Value::Array(items))
            }
            b'"' | b'\'' => self.string().map(Value::String),
            b'-' | b'0'..=b'9' => self.number(depth),
            _ => self.literal(),
        }
    }

    fn sequence(
        &mut self,
        close: u8,
        mut element: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.at += 1;
        while !self.take(close)? {
            element(self)?;
            match (self.take(b',')?, self.peek()? == close) {
                (true, true) => self.note(Repair::TrailingComma),
                (false, false) => return self.malformed(),
                _ => {}
            }
        }
        Ok(())
    }

    fn member(&mut self, members: &mut Map<String, Value>, depth: usize) -> Result<(), Error> {
        if !matches!(self.peek()?, b'"' | b'\'') {
            return self.malformed();
        }
        let key = self.string()?;
        if !self.take(b':')? {
            return self.malformed();
        }
        let value = self.value(depth + 1)?;
        if members.get(&key).is_some_and(|earlier| *earlier != value) {
            return Err(Error::ConflictingKey { key });
        }
        members.insert(key, value);
        Ok(())
    }

    /// Restates the string in strict JSON and lets `serde_json` decode its escapes.
    fn string(&mut self) -> Result<String, Error> {
        let mut characters = self.rest().chars();
        let quote = characters.next().ok_or(Error::CutOff)?;
        if quote == '\'' {
            self.note(Repair::SingleQuotes);
        }
        let mut strict = String::from('"');
        loop {
            match characters.next().ok_or(Error::CutOff)? {
                character if character == quote => break,
                '\\' => match characters.next().ok_or(Error::CutOff)? {
                    '\'' if quote == '\'' => strict.push('\''),
                    escaped => strict.extend(['\\', escaped]),
                },
                '"' => strict.push_str("\\\""),
                control @ ('\n' | '\r' | '\t') => {
                    self.note(Repair::RawControlCharacter);
                    strict.extend(control.escape_default());
                }
                character => strict.push(character),
            }
        }
        strict.push('"');
        let string = serde_json::from_str(&strict).or_else(|_| self.malformed())?;
        self.at = self.text.len() - characters.as_str().len();
        Ok(string)
    }

    fn number(&mut self, depth: usize) -> Result<Value, Error> {
        let rest = self.rest();
        let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        let length = rest.bytes().take_while(is_numeric).count();
        if depth > 0 && length == rest.len() {
            return Err(Error::CutOff);
        }
        let written = &rest[..length];
        let number: Number = written.parse().or_else(|_| self.malformed())?;
        let is_long_integer = number.is_f64() && !written.contains(['.', 'e', 'E']);
        if is_long_integer
            && number.as_f64().is_some_and(|nearest| format!("{nearest:.0}") != written)
        {
            return Err(Error::InexactNumber { at: self.at });
        }
        self.at += length;
        Ok(Value::Number(number))
    }

    fn literal(&mut self) -> Result<Value, Error> {
        let words = [
            ("true", "True", true.into()),
            ("false", "False", false.into()),
            ("null", "None", Value::Null),
        ];
        let rest = self.rest();
        for (json, python, value) in words {
            if rest.starts_with(python) {
                self.note(Repair::PythonLiteral);
            }
            if rest.starts_with(json) || rest.starts_with(python) {
                self.at += json.len();
                return Ok(value);
            }
            if json.starts_with(rest) || python.starts_with(rest) {
                return Err(Error::CutOff);
            }
        }
        self.malformed()
    }
}
