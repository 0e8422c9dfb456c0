//! How `fault:` and `heal:` are read and written: a name, alone or with a map of settings.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::heal::Heal;
use super::kind::{Kind, Setting};
use super::settings::Settings;
use super::value::Fault;
use crate::base::InputError;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HealSettings {
    /// Heals these nodes alone.
    nodes: Option<String>,
    /// Also resumes those of them that are drained or down.
    #[serde(default)]
    resume: bool,
}

/// A name, alone or as the one key of a map whose value is its settings.
trait Named: Sized {
    type Settings: Default + de::DeserializeOwned;

    fn names() -> impl Iterator<Item = &'static str> + Clone;

    fn build(kind: Option<Kind>, settings: Self::Settings) -> Result<Self, InputError>;

    fn parts(&self) -> (&'static str, impl Serialize);
}

impl Named for Fault {
    type Settings = Settings;

    fn names() -> impl Iterator<Item = &'static str> + Clone {
        Kind::names()
    }

    fn build(kind: Option<Kind>, settings: Settings) -> Result<Self, InputError> {
        Self::new(
            kind.ok_or_else(|| InputError::new("a fault needs a kind"))?,
            settings,
        )
    }

    fn parts(&self) -> (&'static str, impl Serialize) {
        (self.kind.name(), self.settings())
    }
}

impl Named for Heal {
    type Settings = HealSettings;

    fn names() -> impl Iterator<Item = &'static str> + Clone {
        std::iter::once("all").chain(Kind::names())
    }

    fn build(
        kind: Option<Kind>,
        HealSettings { nodes, resume }: HealSettings,
    ) -> Result<Self, InputError> {
        match kind {
            Some(kind) if nodes.is_some() && !kind.takes(Setting::Nodes) => {
                Err(InputError::new(format!("`{kind}` is not on any node"))
                    .with_fix("remove `nodes`"))
            }
            _ => Ok(Self {
                kind,
                nodes,
                resume,
            }),
        }
    }

    fn parts(&self) -> (&'static str, impl Serialize) {
        let settings = HealSettings {
            nodes: self.nodes.clone(),
            resume: self.resume,
        };
        (self.kind.map_or("all", Kind::name), settings)
    }
}

/// Checks as it visits, while the parser still knows the line.
struct NamedVisitor<T>(PhantomData<T>);

impl<T: Named> NamedVisitor<T> {
    fn kind<E: de::Error>(name: &str) -> Result<Option<Kind>, E> {
        let known = T::names().any(|known| known == name);
        known
            .then(|| Kind::named(name))
            .ok_or_else(|| E::custom(InputError::unknown("fault", name, T::names())))
    }
}

impl<'de, T: Named> Visitor<'de> for NamedVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a kind of fault, alone or with its settings, such as {silent_node: {nodes: n1}}",
        )
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<T, E> {
        T::build(Self::kind(name)?, T::Settings::default()).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let name: String = map
            .next_key()?
            .ok_or_else(|| de::Error::invalid_length(0, &self))?;
        let kind = Self::kind(&name)?;
        let settings = map.next_value::<Option<T::Settings>>()?.unwrap_or_default();
        if let Some(second) = map.next_key::<String>()? {
            let error = InputError::new(format!("`{second}` cannot stand beside `{name}`"))
                .with_fix(format!("put settings inside it, as in {{{name}: {{...}}}}, and give each fault an entry"));
            return Err(de::Error::custom(error));
        }
        T::build(kind, settings).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamedVisitor(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Heal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamedVisitor(PhantomData))
    }
}

/// The name, and the settings that are not left out.
fn written(named: &impl Named) -> (&'static str, Map<String, Value>) {
    let (name, settings) = named.parts();
    let Ok(Value::Object(mut given)) = serde_json::to_value(settings) else {
        return (name, Map::new());
    };
    given.retain(|_, value| !value.is_null() && *value != false);
    (name, given)
}

fn write<S: Serializer>(named: &impl Named, serializer: S) -> Result<S::Ok, S::Error> {
    let (name, settings) = written(named);
    if settings.is_empty() {
        serializer.serialize_str(name)
    } else {
        serializer.collect_map([(name, settings)])
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self, serializer)
    }
}

impl Serialize for Heal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self, serializer)
    }
}

fn show(named: &impl Named, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (name, settings) = written(named);
    f.write_str(name)?;
    for (key, value) in &settings {
        match value.as_str() {
            Some(text) if !text.contains(' ') => write!(f, " {key}={text}")?,
            _ => write!(f, " {key}={value}")?,
        }
    }
    Ok(())
}

/// `slow_extern nodes=n1 delay=5m`.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self, f)
    }
}

impl fmt::Display for Heal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self, f)
    }
}

fn schema_of<T: Named<Settings: JsonSchema>>(generator: &mut SchemaGenerator) -> Schema {
    let names = T::names().collect_vec();
    json_schema!({ "oneOf": [
        { "enum": names },
        {
            "type": "object",
            "minProperties": 1,
            "maxProperties": 1,
            "propertyNames": { "enum": names },
            "additionalProperties": generator.subschema_for::<Option<T::Settings>>(),
        },
    ]})
}

impl JsonSchema for Fault {
    fn schema_name() -> Cow<'static, str> {
        "Fault".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        schema_of::<Self>(generator)
    }
}

impl JsonSchema for Heal {
    fn schema_name() -> Cow<'static, str> {
        "Heal".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        schema_of::<Self>(generator)
    }
}
