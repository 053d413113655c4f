//! Writing messages.

use std::io::Write;

use super::MAX_MESSAGE_BYTES;
use crate::tuple::{Value, ValueRef};

/// One object, written member by member to the end of a buffer.
#[must_use = "a message needs its end"]
pub(crate) struct Message<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    unfit: Option<String>,
}

impl<'a> Message<'a> {
    pub(crate) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { start: out.len(), out, unfit: None }
    }

    pub(crate) fn command(out: &'a mut Vec<u8>, command: &str) -> Self {
        Self::new(out).text("command", command)
    }

    fn key(&mut self, key: &str) -> &mut Vec<u8> {
        self.out.push(if self.out.len() == self.start { b'{' } else { b',' });
        string(self.out, key);
        self.out.push(b':');
        self.out
    }

    /// Adds what is JSON already.
    pub(crate) fn raw(mut self, key: &str, json: &[u8]) -> Self {
        self.key(key).extend_from_slice(json);
        self
    }

    pub(crate) fn text(mut self, key: &str, text: &str) -> Self {
        string(self.key(key), text);
        self
    }

    pub(crate) fn number(mut self, key: &str, number: impl Into<i64>) -> Self {
        let _ = write!(self.key(key), "{}", number.into());
        self
    }

    /// Storm's ids are numbers in strings.
    pub(crate) fn id(mut self, id: i64) -> Self {
        let _ = write!(self.key("id"), "\"{id}\"");
        self
    }

    pub(crate) fn value(mut self, key: &str, content: &Value) -> Self {
        let written = value(self.key(key), content);
        self.unfit = self.unfit.or(written.err());
        self
    }

    pub(crate) fn tuple<'v>(
        mut self,
        fields: impl Iterator<Item = (&'v str, ValueRef<'v>)>,
    ) -> Self {
        let written = sequence(self.key("tuple"), *b"[]", fields, |out, (name, content)| {
            match content.as_str() {
                Some(text) => string(out, text),
                None => value(out, &content.to_value())
                    .map_err(|why| format!("field {name:?} {why}"))?,
            }
            Ok(())
        });
        self.unfit = self.unfit.or(written.err());
        self
    }

    /// Ends a message that holds none of the user's values.
    pub(crate) fn end(self) {
        self.out.extend_from_slice(b"}\nend\n");
    }

    /// Ends the message, or takes it back and says why JSON cannot carry it.
    pub(crate) fn try_end(self) -> Result<(), String> {
        self.out.extend_from_slice(b"}\nend\n");
        let too_long = || format!("it is more than {} MiB as JSON", MAX_MESSAGE_BYTES >> 20);
        let is_too_long = self.out.len() - self.start > MAX_MESSAGE_BYTES;
        let Some(why) = self.unfit.or_else(|| is_too_long.then(too_long)) else { return Ok(()) };
        self.out.truncate(self.start);
        Err(why)
    }
}

/// The answer to an emit.
pub(crate) fn task_ids(out: &mut Vec<u8>, tasks: &[crate::tuple::TaskId]) {
    let _ = value(out, &Value::List(tasks.iter().map(|task| task.get().into()).collect()));
    out.extend_from_slice(b"\nend\n");
}

/// The error follows the name of what holds the value.
pub(crate) fn value(out: &mut Vec<u8>, content: &Value) -> Result<(), String> {
    match content {
        Value::String(text) => string(out, text),
        Value::Bytes(_) => return Err("holds bytes, which JSON lacks; encode them as text".into()),
        Value::Float(float) if !float.is_finite() => {
            return Err(format!("holds the float {float}, which JSON lacks"));
        }
        Value::List(elements) => sequence(out, *b"[]", elements.iter(), value)?,
        Value::Map(entries) => sequence(out, *b"{}", entries.iter(), |out, (key, content)| {
            string(out, key);
            out.push(b':');
            value(out, content)
        })?,
        // A float's debug form is the shortest that reads back the same, and never an integer's.
        plain => drop(write!(out, "{plain:?}")),
    }
    Ok(())
}

fn sequence<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    mut each: impl FnMut(&mut Vec<u8>, T) -> Result<(), String>,
) -> Result<(), String> {
    out.push(open);
    for (at, item) in items.enumerate() {
        out.extend((at > 0).then_some(b','));
        each(out, item)?;
    }
    out.push(close);
    Ok(())
}

/// Writes ASCII only, so that text survives whatever encoding a child assumes, and however it
/// divides what it reads.
fn string(out: &mut Vec<u8>, mut text: &str) {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(text.bytes().take_while(is_plain).count());
        out.extend_from_slice(plain.as_bytes());
        let mut rest = rest.chars();
        match rest.next() {
            None => return out.push(b'"'),
            Some('\n') => out.extend_from_slice(b"\\n"),
            Some(quoted @ ('"' | '\\')) => out.extend_from_slice(&[b'\\', quoted as u8]),
            Some(other) => {
                for unit in other.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
        }
        text = rest.as_str();
    }
}
