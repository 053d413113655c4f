//! Java's properties format.

use std::iter::Peekable;
use std::str::Chars;

use crate::yaml::{Location, Problem};

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Keys and values, in order. A problem is located in file 0.
pub fn parse(text: &str) -> Result<Vec<(String, String)>, Problem> {
    let mut properties = Vec::new();
    let mut lines = text.split('\n').map(|line| line.trim_start_matches(BLANKS)).zip(1..);
    while let Some((first, line)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let (mut whole, mut part) = (String::new(), first);
        while part.chars().rev().take_while(|c| *c == '\\').count() % 2 == 1 {
            whole.push_str(&part[..part.len() - 1]);
            part = lines.next().map_or("", |(next, _)| next);
        }
        whole.push_str(part);
        properties.push(property(&whole).ok_or_else(|| {
            Location { line, ..Location::start_of(0) }.problem(
                "\\u must be followed by four hexadecimal digits; write a backslash as \\\\",
            )
        })?);
    }
    Ok(properties)
}

fn property(line: &str) -> Option<(String, String)> {
    let mut rest = line.chars().peekable();
    let key = unescape(&mut rest, |c| matches!(c, '=' | ':') || BLANKS.contains(&c))?;
    while rest.next_if(|c| BLANKS.contains(c)).is_some() {}
    rest.next_if(|c| matches!(c, '=' | ':'));
    while rest.next_if(|c| BLANKS.contains(c)).is_some() {}
    Some((key, unescape(&mut rest, |_| false)?))
}

fn unescape(rest: &mut Peekable<Chars<'_>>, ends: impl Fn(char) -> bool) -> Option<String> {
    // An escape is a UTF-16 unit, so it may be half of a character.
    let mut units = Vec::new();
    while let Some(next) = rest.next_if(|c| !ends(*c)) {
        let character = match next {
            '\\' => match rest.next()? {
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\x0c',
                'u' => {
                    let add_digit = |unit, _| Some(unit * 16 + rest.next()?.to_digit(16)? as u16);
                    units.push((0..4).try_fold(0, add_digit)?);
                    continue;
                }
                other => other,
            },
            other => other,
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn separators_escapes_and_continued_lines_read_as_in_java() {
        let text = "# a\\\n! b\n a = 1\nb:2 \nc 3\nd\\ e\\==x=y\nf=one, \\\n   two\ng=\\u00e9\\uD83D\\uDE00\\t\\\\\nh\ni=\\";
        let expected = [
            ("a", "1"),
            ("b", "2 "),
            ("c", "3"),
            ("d e=", "x=y"),
            ("f", "one, two"),
            ("g", "é😀\t\\"),
            ("h", ""),
            ("i", ""),
        ];
        assert_eq!(parse(text).unwrap(), expected.map(|(k, v)| (k.to_owned(), v.to_owned())));
    }

    #[test]
    fn a_windows_path_that_looks_like_an_escape_is_refused_at_its_line() {
        assert_eq!(parse("a=1\npath=C:\\users").unwrap_err().at.unwrap().line, 2);
    }
}
