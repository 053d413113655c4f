//! Thrift's binary messages, as trees of numbered fields.
//!
//! A message is read whole before anything is done about it. Fields that nobody asks for are thereby
//! skipped, and the bounds are all in one place.

use ::thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier,
    TMapIdentifier, TMessageIdentifier, TOutputProtocol, TStructIdentifier, TType,
};
use ::thrift::{ProtocolErrorKind, Result, TConfiguration, new_protocol_error};

/// As in Storm. Both of its clients upload in chunks of 300 KiB.
pub(super) const MAX_FRAME_BYTES: usize = 1 << 20;
/// A topology is nested ten deep.
const MAX_DEPTH: usize = 32;
/// An item can take one byte in a frame, and forty in memory.
const MAX_ITEMS: usize = 200_000;

/// One value.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    Bool(bool),
    I32(i32),
    /// Text too.
    Bytes(Vec<u8>),
    Struct(Struct),
    List(TType, Vec<Item>),
    Map(TType, TType, Vec<(Item, Item)>),
    /// Of a type that no call here has a use for.
    Skipped,
}

/// A struct, a union, an exception, or a call's arguments or result.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Struct(Vec<(i16, Item)>);

impl Struct {
    pub(super) fn new() -> Self {
        Self::default()
    }

    pub(super) fn with(mut self, id: i16, item: impl Into<Item>) -> Self {
        self.0.push((id, item.into()));
        self
    }

    pub(super) fn with_optional(mut self, id: i16, item: Option<impl Into<Item>>) -> Self {
        self.0.extend(item.map(|item| (id, item.into())));
        self
    }

    pub(super) fn get(&self, id: i16) -> Option<&Item> {
        self.0.iter().rfind(|(own, _)| *own == id).map(|(_, item)| item)
    }

    /// The field `id`, which errors call `name`.
    pub(super) fn required<'a, T: FromItem<'a>>(&'a self, id: i16, name: &str) -> Result<T> {
        self.optional(id, name)?.ok_or_else(|| invalid(format!("{name} (field {id}) is missing")))
    }

    pub(super) fn optional<'a, T: FromItem<'a>>(
        &'a self,
        id: i16,
        name: &str,
    ) -> Result<Option<T>> {
        let mistyped = || invalid(format!("{name} (field {id}) has the wrong type"));
        self.get(id).map(|item| T::from_item(item).ok_or_else(mistyped)).transpose()
    }
}

fn invalid(message: String) -> ::thrift::Error {
    new_protocol_error(ProtocolErrorKind::InvalidData, message)
}

/// What a field can be read as.
pub(super) trait FromItem<'a>: Sized {
    fn from_item(item: &'a Item) -> Option<Self>;
}

impl FromItem<'_> for i32 {
    fn from_item(item: &Item) -> Option<Self> {
        if let Item::I32(number) = item { Some(*number) } else { None }
    }
}

impl<'a> FromItem<'a> for &'a [u8] {
    fn from_item(item: &'a Item) -> Option<Self> {
        if let Item::Bytes(bytes) = item { Some(bytes) } else { None }
    }
}

impl<'a> FromItem<'a> for &'a str {
    fn from_item(item: &'a Item) -> Option<Self> {
        str::from_utf8(FromItem::from_item(item)?).ok()
    }
}

impl<'a> FromItem<'a> for &'a Struct {
    fn from_item(item: &'a Item) -> Option<Self> {
        if let Item::Struct(fields) = item { Some(fields) } else { None }
    }
}

impl<'a, T: FromItem<'a>> FromItem<'a> for Vec<T> {
    fn from_item(item: &'a Item) -> Option<Self> {
        let Item::List(_, items) = item else { return None };
        items.iter().map(T::from_item).collect()
    }
}

/// A map's entries, as they were sent.
pub(super) struct Entries<K, V>(pub(super) Vec<(K, V)>);

impl<'a, K: FromItem<'a>, V: FromItem<'a>> FromItem<'a> for Entries<K, V> {
    fn from_item(item: &'a Item) -> Option<Self> {
        let Item::Map(_, _, entries) = item else { return None };
        let entries = entries.iter().map(|(key, value)| K::from_item(key).zip(V::from_item(value)));
        entries.collect::<Option<_>>().map(Self)
    }
}

/// What a field can be written from. An empty list must also say what it is a list of.
pub(super) trait IntoItem {
    const TYPE: TType;
    fn into_item(self) -> Item;
}

impl<T: IntoItem> From<T> for Item {
    fn from(value: T) -> Self {
        value.into_item()
    }
}

macro_rules! into_item {
    ($($rust:ty => $thrift:ident, $make:expr;)+) => {$(
        impl IntoItem for $rust {
            const TYPE: TType = TType::$thrift;
            fn into_item(self) -> Item {
                ($make)(self)
            }
        }
    )+};
}

into_item! {
    bool => Bool, Item::Bool;
    i32 => I32, Item::I32;
    // Every number in both dialects is an i32.
    u64 => I32, |number| Item::I32(i32::try_from(number).unwrap_or(i32::MAX));
    usize => I32, |number| Item::I32(i32::try_from(number).unwrap_or(i32::MAX));
    u16 => I32, |number| Item::I32(i32::from(number));
    &str => String, |text: &str| Item::Bytes(text.into());
    &String => String, |text: &String| Item::Bytes(text.as_bytes().into());
    String => String, |text: String| Item::Bytes(text.into());
    Struct => Struct, Item::Struct;
}

impl Item {
    pub(super) fn list<T: IntoItem>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(T::TYPE, items.into_iter().map(T::into_item).collect())
    }

    pub(super) fn map<K: IntoItem, V: IntoItem>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into_item(), value.into_item()));
        Self::Map(K::TYPE, V::TYPE, entries.collect())
    }

    fn thrift_type(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I32(_) => TType::I32,
            Self::Bytes(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Map(..) => TType::Map,
            Self::Skipped => TType::Void,
        }
    }
}

/// A frame's header, strict or not, and its body. The inner error leaves a call to be answered.
pub(super) fn decode(frame: &[u8]) -> Result<(TMessageIdentifier, Result<Struct>)> {
    let bounds = TConfiguration::builder()
        .max_string_size(Some(frame.len()))
        .max_container_size(Some(MAX_ITEMS))
        .build()?;
    let input = TBinaryInputProtocol::with_config(frame, false, bounds);
    let mut reader = Reader { input, items: 0 };
    Ok((reader.input.read_message_begin()?, reader.fields(0)))
}

struct Reader<'a> {
    input: TBinaryInputProtocol<&'a [u8]>,
    items: usize,
}

impl Reader<'_> {
    fn fields(&mut self, depth: usize) -> Result<Struct> {
        let mut fields = Vec::new();
        loop {
            let field = self.input.read_field_begin()?;
            if field.field_type == TType::Stop {
                return Ok(Struct(fields));
            }
            fields.push((field.id.unwrap_or_default(), self.item(field.field_type, depth + 1)?));
        }
    }

    fn item(&mut self, kind: TType, depth: usize) -> Result<Item> {
        self.items += 1;
        if depth > MAX_DEPTH {
            return Err(invalid(format!("it is nested more than {MAX_DEPTH} deep")));
        } else if self.items > MAX_ITEMS {
            return Err(invalid(format!("it holds more than {MAX_ITEMS} values")));
        }
        Ok(match kind {
            TType::Bool => Item::Bool(self.input.read_bool()?),
            TType::I32 => Item::I32(self.input.read_i32()?),
            TType::String => Item::Bytes(self.input.read_bytes()?),
            TType::Struct => Item::Struct(self.fields(depth)?),
            TType::List => {
                let TListIdentifier { element_type, size } = self.input.read_list_begin()?;
                let items = (0..size).map(|_| self.item(element_type, depth + 1));
                Item::List(element_type, items.collect::<Result<_>>()?)
            }
            TType::Map => {
                let map = self.input.read_map_begin()?;
                let [keys, values] =
                    [map.key_type, map.value_type].map(|t| t.unwrap_or(TType::Void));
                let entry = |_| Ok((self.item(keys, depth + 1)?, self.item(values, depth + 1)?));
                Item::Map(keys, values, (0..map.size).map(entry).collect::<Result<_>>()?)
            }
            // The crate bounds the depth of what it skips.
            other => self.input.skip(other).map(|()| Item::Skipped)?,
        })
    }
}

/// A message with a strict header, and without its frame's length.
pub(super) fn encode(header: &TMessageIdentifier, body: &Struct) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut output = TBinaryOutputProtocol::new(&mut bytes, true);
    output.write_message_begin(header)?;
    write_fields(body, &mut output)?;
    output.write_message_end()?;
    Ok(bytes)
}

fn write_fields(fields: &Struct, output: &mut dyn TOutputProtocol) -> Result<()> {
    output.write_struct_begin(&TStructIdentifier::new(""))?;
    for (id, item) in &fields.0 {
        let (field_type, id) = (item.thrift_type(), Some(*id));
        output.write_field_begin(&TFieldIdentifier { name: None, field_type, id })?;
        write_item(item, output)?;
        output.write_field_end()?;
    }
    output.write_field_stop()?;
    output.write_struct_end()
}

fn write_item(item: &Item, output: &mut dyn TOutputProtocol) -> Result<()> {
    let size = |length: usize| i32::try_from(length).map_err(|error| invalid(error.to_string()));
    match item {
        Item::Bool(flag) => output.write_bool(*flag),
        Item::I32(number) => output.write_i32(*number),
        Item::Bytes(bytes) => output.write_bytes(bytes),
        Item::Struct(fields) => write_fields(fields, output),
        Item::List(kind, items) => {
            output.write_list_begin(&TListIdentifier::new(*kind, size(items.len())?))?;
            items.iter().try_for_each(|item| write_item(item, output))?;
            output.write_list_end()
        }
        Item::Map(keys, values, entries) => {
            output.write_map_begin(&TMapIdentifier::new(*keys, *values, size(entries.len())?))?;
            let mut items = entries.iter().flat_map(|(key, value)| [key, value]);
            items.try_for_each(|item| write_item(item, output))?;
            output.write_map_end()
        }
        Item::Skipped => Err(invalid("a skipped value cannot be written".to_owned())),
    }
}
