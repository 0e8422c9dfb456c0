//! From a tree to typed values, with errors that name the line and suggest the name that was meant.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::tree::{Content, Node, Scalar};
use crate::base::InputError;
use crate::protocol::fault::Kind;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub InputError);

impl Error {
    fn unknown(what: &str, name: &str, known: &[&str]) -> Self {
        let name = name.escape_debug().to_string();
        Self(InputError::unknown(what, &name, known.iter().copied()))
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(InputError::new(cause.to_string()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", name, known)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let is_fault = known.iter().any(|known| Kind::named(known).is_some());
        Self::unknown(if is_fault { "fault" } else { "name" }, name, known)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format_args!("missing key `{name}`"))
    }
}

impl Node {
    /// Points an error at this node, unless it is about one inside it.
    fn blame<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|Error(mut error)| {
            if error.line.is_none() && !self.path.is_empty() {
                error.cause = format!("{}: {}", self.path, error.cause);
            }
            Error(error.at_line(self.line))
        })
    }
}

fn map_of(
    entries: &[(Node, Node)],
) -> MapDeserializer<'_, impl Iterator<Item = (&Node, &Node)>, Error> {
    MapDeserializer::new(entries.iter().map(|(key, value)| (key, value)))
}

impl<'de> IntoDeserializer<'de, Error> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.blame(match &self.content {
            Content::Scalar(Scalar::Null, _) => visitor.visit_unit(),
            Content::Scalar(Scalar::Bool(value), _) => visitor.visit_bool(*value),
            Content::Scalar(Scalar::Unsigned(value), _) => visitor.visit_u64(*value),
            Content::Scalar(Scalar::Signed(value), _) => visitor.visit_i64(*value),
            Content::Scalar(Scalar::Float(value), _) => visitor.visit_f64(*value),
            Content::Scalar(Scalar::Text, text) => visitor.visit_borrowed_str(text),
            Content::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Content::Map(entries) => map_of(entries).deserialize_any(visitor),
        })
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) => self.blame(visitor.visit_borrowed_str(text)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.blame(match self.content {
            Content::Scalar(Scalar::Null, _) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_blank() {
            let nothing = std::iter::empty::<Self>();
            return self.blame(visitor.visit_seq(SeqDeserializer::new(nothing)));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.content {
            _ if self.is_blank() => self.blame(visitor.visit_map(map_of(&[]))),
            // A derived visitor would take a list for the values of its fields.
            Content::List(_) => {
                self.blame(Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.blame(visitor.visit_newtype_struct(self))
    }

    /// A variant is its name alone, or a map from its name to its value.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.blame(match &self.content {
            Content::Scalar(_, name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Content::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(map_of(entries)))
            }
            _ => Err(de::Error::custom("expected a name, or a map with one key")),
        })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct
        tuple tuple_struct ignored_any
    }
}

/// Reads a value from a scalar's very text, so that `22.05` and `20.11` need no quotes.
pub fn from_text<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    what: &'static str,
    parse: fn(&str) -> Result<T, InputError>,
) -> Result<T, D::Error> {
    struct Text<T>(&'static str, fn(&str) -> Result<T, InputError>);

    impl<T> Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.1(text).map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Text(what, parse))
}

/// A value that is either a scalar, which `short` reads, or the map of a `T`. Unlike `untagged`, it keeps the line.
pub fn short_or_long<'de, D: Deserializer<'de>, T: de::Deserialize<'de>, U>(
    deserializer: D,
    what: &'static str,
    short: fn(&str) -> Result<U, InputError>,
    long: fn(T) -> U,
) -> Result<U, D::Error> {
    struct Either<T, U>(&'static str, fn(&str) -> Result<U, InputError>, fn(T) -> U);

    impl<'de, T: de::Deserialize<'de>, U> Visitor<'de> for Either<T, U> {
        type Value = U;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<U, E> {
            self.1(text).map_err(E::custom)
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<U, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<U, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<U, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map)).map(self.2)
        }
    }

    deserializer.deserialize_any(Either(what, short, long))
}
