//! YAML, behind one module: bounds, errors that name the line and the fix, and the lines of keys.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
};
use serde_yaml::with::singleton_map_recursive;

use crate::base::InputError;

pub const MAX_BYTES: u64 = 4 << 20;
/// The parser takes quadratic time over open brackets, so they are counted before it starts.
const MAX_BRACKETS: usize = 200;
const MAX_DEPTH: usize = 32;
/// What a document may grow to once its aliases are expanded, with each value counting as `VALUE_BYTES` and its text.
const MAX_EXPANDED_BYTES: usize = 24 << 20;
const VALUE_BYTES: usize = 64;

/// A document that is within bounds and has no duplicate keys.
#[derive(Debug, Default)]
pub struct Document {
    pub file: PathBuf,
    text: String,
    /// By paths such as `timeline.3.run`.
    places: BTreeMap<String, Place>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    line: usize,
    /// Its value is a block of text, which starts on the next line.
    is_block: bool,
}

impl Document {
    pub fn new(text: &str, file: &Path) -> Result<Self, InputError> {
        let document = |text: String| {
            Ok(Self {
                places: outline(&text)?,
                file: file.into(),
                text,
            })
        };
        // YAML has no place for tabs in an indentation, but an editor's tab stands for one of a few widths.
        let with_spaces = |error| {
            let widths = [2, 4, 8].into_iter().filter(|_| text.contains('\t'));
            widths
                .map(|width| document(expand_tabs(text, width)))
                .find(Result::is_ok)
                .unwrap_or(Err(error))
        };
        check_brackets(text)
            .and_then(|()| document(text.into()).or_else(with_spaces))
            .map_err(|error| error.in_file(file))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        self.first_line()
            .ok_or_else(|| InputError::new("the file is empty").in_file(&self.file))?;
        singleton_map_recursive::deserialize(serde_yaml::Deserializer::from_str(&self.text))
            .map_err(|error| explain(&error, &self.text).in_file(&self.file))
    }

    pub fn has(&self, path: &str) -> bool {
        self.places.contains_key(path)
    }

    /// The first line that is more than a comment or the mark of a document's start.
    fn first_line(&self) -> Option<&str> {
        self.text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#') && *line != "---")
    }

    pub fn is_list(&self) -> bool {
        self.first_line()
            .is_some_and(|line| line.starts_with(['-', '[']))
    }

    /// The line of a key or, if it was left out, of the nearest one that holds it.
    pub fn line(&self, path: &str) -> Option<usize> {
        self.places
            .get(path)
            .map(|place| place.line)
            .or_else(|| self.line(path.rsplit_once('.')?.0))
    }

    /// The line on which the text of a key's value starts.
    pub fn text_line(&self, path: &str) -> Option<usize> {
        self.places
            .get(path)
            .map(|place| place.line + usize::from(place.is_block))
            .or_else(|| self.line(path))
    }

    /// Points an error at a key.
    pub fn at(&self, path: &str, error: InputError) -> InputError {
        self.line(path)
            .into_iter()
            .fold(error, InputError::at_line)
            .in_file(&self.file)
    }

    /// Moves an error whose line counts within a key's text to that line of the document.
    pub fn within(&self, path: &str, error: InputError) -> InputError {
        let line = match (self.places.get(path), error.line) {
            (
                Some(&Place {
                    line,
                    is_block: true,
                }),
                Some(offset),
            ) => Some(line + offset),
            _ => self.line(path),
        };
        InputError {
            file: Some(self.file.clone()),
            line,
            ..error
        }
    }
}

pub fn write(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    singleton_map_recursive::serialize(value, &mut serde_yaml::Serializer::new(&mut bytes))
        .expect("a scenario holds only what YAML can");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn expand_tabs(text: &str, width: usize) -> String {
    let expand = |line: &str| {
        let rest = line.trim_start_matches([' ', '\t']);
        let advance = |column: usize, c| {
            if c == '\t' {
                (column / width + 1) * width
            } else {
                column + 1
            }
        };
        " ".repeat(line[..line.len() - rest.len()].chars().fold(0, advance)) + rest
    };
    text.split_inclusive('\n').map(expand).collect()
}

fn check_brackets(text: &str) -> Result<(), InputError> {
    let mut depth = 0_usize;
    for (number, line) in (1..).zip(text.lines()) {
        let (mut quote, mut previous) = (None, ' ');
        for c in line.chars() {
            match (quote, c) {
                (Some(open), _) if c == open && previous != '\\' => quote = None,
                (None, '"' | '\'') if !previous.is_alphanumeric() => quote = Some(c),
                (None, '#') if previous.is_whitespace() => break,
                (None, '[' | '{') => depth += 1,
                (None, ']' | '}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_BRACKETS {
                let cause = format!("brackets are nested deeper than the limit of {MAX_BRACKETS}");
                return Err(InputError::new(cause).at_line(number));
            }
            previous = c;
        }
    }
    Ok(())
}

/// Turns serde's words into a cause and a fix.
fn explain(error: &serde_yaml::Error, text: &str) -> InputError {
    let mut message = error.to_string();
    let Some(place) = error.location() else {
        return InputError::new(message);
    };
    message = message.replacen(
        &format!(" at line {} column {}", place.line(), place.column()),
        "",
        1,
    );
    let line = text.lines().nth(place.line() - 1).unwrap_or_default();
    let error = match unknown_name(&message) {
        Some(error) => error,
        None if line.trim_start_matches(' ').starts_with('\t') => {
            InputError::new("a tab in the indentation").with_fix("indent with spaces")
        }
        None if message.starts_with("mapping values are not allowed") => InputError::new(message)
            .with_fix("check the indentation, and put text that has `: ` in it in quotes or in a `|` block"),
        None => InputError::new(message.replace("missing field", "missing key")),
    };
    error.at_line(place.line())
}

/// Reads "timeline[0].fault: unknown variant \`x\`, expected one of \`a\`, \`b\`".
fn unknown_name(message: &str) -> Option<InputError> {
    let (path, rest) = message
        .split_once("unknown field `")
        .or_else(|| message.split_once("unknown variant `"))?;
    let (name, expected) = rest.rsplit_once("`, expected ")?;
    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let what = match path.trim_end_matches([':', ' ']).rsplit('.').next() {
        _ if message[path.len()..].starts_with("unknown field") => "key",
        Some("fault" | "heal") => "fault",
        Some(key) if key.starts_with("kinds") => "fault",
        _ => "name",
    };
    Some(InputError::unknown(
        what,
        &name.escape_debug().to_string(),
        known.iter().copied(),
    ))
}

fn outline(text: &str) -> Result<BTreeMap<String, Place>, InputError> {
    let line_starts = std::iter::once(0)
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect();
    let outline = RefCell::new(Outline {
        text,
        line_starts,
        places: BTreeMap::new(),
        bytes: 0,
        duplicate: None,
    });
    let walked = Walk {
        outline: &outline,
        path: String::new(),
        depth: 0,
    }
    .deserialize(serde_yaml::Deserializer::from_str(text));
    let outline = outline.into_inner();
    walked.map_err(|error| outline.duplicate.unwrap_or_else(|| explain(&error, text)))?;
    Ok(outline.places)
}

struct Outline<'de> {
    text: &'de str,
    line_starts: Vec<usize>,
    places: BTreeMap<String, Place>,
    bytes: usize,
    duplicate: Option<InputError>,
}

impl Outline<'_> {
    /// serde_yaml has no spans, but it lends keys out of the text, and their address tells the line.
    fn place_of(&self, key: &str) -> Option<Place> {
        let offset = key.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        let after = self
            .text
            .get(offset + key.len()..)?
            .trim_start_matches(['"', '\'', ':', ' ', '\t']);
        let line = self.line_starts.partition_point(|start| *start <= offset);
        Some(Place {
            line,
            is_block: after.starts_with(['|', '>']),
        })
    }
}

/// Visits one value and all that is in it.
struct Walk<'a, 'de> {
    outline: &'a RefCell<Outline<'de>>,
    path: String,
    depth: usize,
}

impl Walk<'_, '_> {
    fn child(&self, name: impl fmt::Display) -> Self {
        let path = if self.depth == 0 {
            name.to_string()
        } else {
            format!("{}.{name}", self.path)
        };
        Self {
            outline: self.outline,
            path,
            depth: self.depth + 1,
        }
    }

    fn count<E: de::Error>(&self, text_bytes: usize) -> Result<(), E> {
        let bytes = &mut self.outline.borrow_mut().bytes;
        *bytes += VALUE_BYTES + self.path.len() + text_bytes;
        match (self.depth > MAX_DEPTH, *bytes > MAX_EXPANDED_BYTES) {
            (true, _) => Err(E::custom(format!(
                "nested deeper than the limit of {MAX_DEPTH}"
            ))),
            (_, true) => Err(E::custom(
                "with its aliases expanded, the file is larger than the limit of 24 MiB",
            )),
            _ => Ok(()),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.count(0)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E: de::Error>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for Walk<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value without a `!tag` (put text that starts with `!` in quotes)")
    }

    accept!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    accept!(
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while items.next_element_seed(self.child(index))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut keys = std::collections::BTreeSet::new();
        while let Some(Key(key)) = map.next_key()? {
            let (child, mut outline) = (self.child(&key), self.outline.borrow_mut());
            let place = outline.place_of(&key);
            if !keys.insert(key.clone()) {
                let error =
                    InputError::new(format!("the key `{}` is given twice", key.escape_debug()));
                outline.duplicate = Some(InputError {
                    line: place.map(|place| place.line),
                    ..error
                });
                return Err(de::Error::custom("duplicate key"));
            }
            if let Some(place) = place {
                outline.places.entry(self.path.clone()).or_insert(Place {
                    is_block: false,
                    ..place
                });
                outline.places.insert(child.path.clone(), place);
            }
            drop(outline);
            map.next_value_seed(child)?;
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

/// Reads a value from a scalar's very text, so that `22.05` and `20.11` need no quotes, and errors keep their line.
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
            T::deserialize(de::value::MapAccessDeserializer::new(map)).map(self.2)
        }
    }

    deserializer.deserialize_any(Either(what, short, long))
}
