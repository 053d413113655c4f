//! From text to a tree.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::{Entry, Kind, Location, Node, Problem};

/// The bound on nesting, which is also what bounds every recursion over a tree.
pub const MAX_DEPTH: usize = 32;
/// The bound on a document's bytes in memory, once aliases and placeholders are expanded.
const MAX_BYTES: usize = 32 << 20;

/// The one document in `text`. Each scalar, keys too, is passed through `rewrite`.
pub fn parse(
    text: &str,
    file: usize,
    rewrite: &mut dyn FnMut(Node) -> Node,
) -> Result<Node, Problem> {
    let events = Parser::new_from_str(text);
    let mut builder = Builder { events, file, rewrite, anchors: HashMap::new(), bytes: 0 };
    let mut document = Node { at: Location::start_of(file), kind: Kind::Plain(String::new()) };
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(document),
            (event, at) if event.is_node() => match builder.node(event, at, 0)? {
                next if next.is_null() => {}
                next if document.is_null() => document = next,
                _ => return Err(at.problem("a second document starts here; a file holds one")),
            },
            _ => {}
        }
    }
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    file: usize,
    rewrite: &'a mut dyn FnMut(Node) -> Node,
    anchors: HashMap<usize, Node>,
    bytes: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Location), Problem> {
        match self.events.next_event() {
            Some(Ok((event, span))) => Ok((event, self.locate(span))),
            Some(Err(error)) => {
                Err(self.locate(Span::empty(*error.marker())).problem(explain(&error)))
            }
            None => Err(Location::start_of(self.file).problem("the document ends too early")),
        }
    }

    fn locate(&self, Span { start, end, .. }: Span) -> Location {
        let width =
            if start.line() == end.line() { end.col().saturating_sub(start.col()) } else { 1 };
        Location {
            file: self.file,
            line: start.line(),
            column: start.col() + 1,
            width: width.max(1),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Location, depth: usize) -> Result<Node, Problem> {
        let anchor = event.anchor_id();
        if let Some(tag) = event.tag().filter(|tag| tag.core_suffix().is_none()) {
            let tag = tag.original();
            return Err(at.problem(format!(
                "{tag:?} is read as a YAML tag; put text that starts with ! in quotes"
            )));
        }
        self.spend(size_of::<Entry>(), depth, at)?;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = tag.as_deref().and_then(Tag::core_suffix) == Some("str");
                let kind = match style {
                    ScalarStyle::Plain { implicit: true, .. } => Kind::Plain(String::new()),
                    ScalarStyle::Plain { .. } if !is_text => Kind::Plain(value.into_owned()),
                    _ => Kind::Quoted(value.into_owned()),
                };
                let node = (self.rewrite)(Node { at, kind });
                self.spend_on(&node, depth, at)?;
                node
            }
            Event::SequenceStart { .. } => Node { at, kind: Kind::List(self.children(depth)?) },
            Event::MappingStart { .. } => {
                Node { at, kind: Kind::Map(pair(self.children(depth)?)?) }
            }
            _ => {
                let node = event.alias_id().and_then(|id| self.anchors.get(&id)).cloned();
                let node = node.ok_or_else(|| at.problem("this alias is inside its own anchor"))?;
                self.spend_on(&node, depth, at)?;
                node
            }
        };
        if let Some(anchor) = anchor {
            self.spend_on(&node, depth, at)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Problem> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => return Ok(children),
                (event, at) if event.is_node() => children.push(self.node(event, at, depth + 1)?),
                _ => {}
            }
        }
    }

    fn spend_on(&mut self, node: &Node, depth: usize, at: Location) -> Result<(), Problem> {
        self.spend(node.as_text().map_or(0, str::len), depth, at)?;
        let mut spend_on_child = |key: &str, child| {
            self.spend(size_of::<Entry>() + key.len(), depth, at)?;
            self.spend_on(child, depth + 1, at)
        };
        match &node.kind {
            Kind::Plain(_) | Kind::Quoted(_) => Ok(()),
            Kind::List(items) => items.iter().try_for_each(|item| spend_on_child("", item)),
            Kind::Map(entries) => entries.iter().try_for_each(|e| spend_on_child(&e.key, &e.value)),
        }
    }

    fn spend(&mut self, bytes: usize, depth: usize, at: Location) -> Result<(), Problem> {
        self.bytes += bytes;
        if depth > MAX_DEPTH {
            Err(at.problem(too_deep()))
        } else if self.bytes > MAX_BYTES {
            let most = MAX_BYTES >> 20;
            Err(at.problem(format!("the document expands to more than {most} MiB here")))
        } else {
            Ok(())
        }
    }
}

/// Keys and values in turn become entries. Those written out win over those merged in by `<<`.
fn pair(children: Vec<Node>) -> Result<Vec<Entry>, Problem> {
    let (mut entries, mut merged, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        if matches!(&key.kind, Kind::Plain(text) if text == "<<") {
            for map in value.one_or_more() {
                merged.extend_from_slice(map.entries()?);
            }
            continue;
        }
        let (at, key) = (key.at, key.text()?.to_owned());
        if let Some(line) = lines.insert(key.clone(), at.line) {
            return Err(at.problem(format!("the key {key:?} is already on line {line}")));
        }
        // What was left out has no place of its own, and a map starts where its first key does.
        if value.kind == Kind::Plain(String::new()) || value.is_map() {
            value.at = at;
        }
        entries.push(Entry { key, at, value });
    }
    entries.extend(merged.into_iter().filter(|entry| lines.insert(entry.key.clone(), 0).is_none()));
    Ok(entries)
}

fn too_deep() -> String {
    format!("lists and maps are nested more than {MAX_DEPTH} deep")
}

fn explain(error: &ScanError) -> String {
    let advice = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::TabAtBlockScalarStart => "; indent with spaces",
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            "; check the indentation, and put text that contains \": \" in quotes"
        }
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => {
            "; check the indentation and the quotes"
        }
        ErrorKind::UnknownQuotedScalarEscape => "; in single quotes, a backslash is only itself",
        ErrorKind::UnknownAnchor => "; put text that starts with * in quotes",
        ErrorKind::UnexpectedCharacter { character: '`', .. } => "; remove any Markdown fences",
        _ => "",
    };
    format!("this is not valid YAML: {}{advice}", error.info())
}
