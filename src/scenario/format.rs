//! Scenario format 1. The comments on its keys are also the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::yaml::{self, Document};
use crate::base::InputError;
use crate::base::span::{Distribution, Span};
use crate::protocol::fault::{Fault, Heal, Kind};
use crate::release::Release;
use crate::script::{Behaviour, Programs};
use crate::workload::Workload;

const VERSION: u32 = 1;

/// A timeline of what people type, what breaks, and what must then be true.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a scenario: keys such as `cluster` and `timeline`"
)]
#[schemars(title = "dryrack scenario")]
pub struct Scenario {
    /// The format's version.
    pub version: Version,
    /// The Slurm release, such as 22.05 or 22.05.8.
    #[serde(deserialize_with = "release", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub slurm: Option<Release>,
    /// Where all random draws start from.
    pub seed: u64,
    /// The date at time zero, in UTC.
    #[serde(
        deserialize_with = "date",
        serialize_with = "write_date",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<String>")]
    pub start: Option<Timestamp>,
    /// When to stop. The default is when nothing is left to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Cluster>,
    /// What named programs do. `default` stands for all others.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, Program>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    /// Random faults, drawn from the seed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chaos: Option<Chaos>,
    /// Where it was read from.
    #[serde(skip)]
    pub(crate) document: Arc<Document>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline, extend("const" = VERSION))]
pub struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(VERSION)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        yaml::from_text(deserializer, "a version number", |text| {
            match text.parse() {
                Ok(1.0) => Ok(Self::default()),
                _ => Err(InputError::new(format!(
                    "this dryrack reads format {VERSION}, not `{}`",
                    text.escape_debug()
                ))),
            }
        })
    }
}

fn release<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Release>, D::Error> {
    yaml::from_text(deserializer, "a Slurm release such as 22.05", str::parse).map(Some)
}

fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    yaml::from_text(deserializer, "a date", |text| {
        let in_utc = || {
            TimeZone::UTC
                .to_timestamp(text.parse::<DateTime>().ok()?)
                .ok()
        };
        let date = text
            .parse()
            .ok()
            .or_else(in_utc)
            .filter(|date: &Timestamp| (0..1 << 36).contains(&date.as_second()));
        let cause = || {
            format!(
                "`{}` is not a date from 1970 on, such as 2030-01-31T09:00:00",
                text.escape_debug()
            )
        };
        date.map(Some).ok_or_else(|| InputError::new(cause()))
    })
}

fn write_date<S: serde::Serializer>(
    date: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    date.map(|date| date.to_string()).serialize(serializer)
}

/// In the schema, text that YAML may take for something else.
struct Scalar;

impl JsonSchema for Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

/// The default is a small built-in cluster.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Cluster {
    /// A site's Slurm folder or its slurm.conf, relative to this file.
    Folder(PathBuf),
    Inline(InlineCluster),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InlineCluster {
    /// A preset, an hwloc XML file or a synthetic description. It supplies the counts that `NodeName` leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    /// The text of slurm.conf.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub conf: String,
    /// The text of gres.conf.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub gres: String,
    /// The text of cgroup.conf.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cgroup: String,
    /// `sacctmgr` commands, one a line.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sacctmgr: String,
}

impl<'de> Deserialize<'de> for Cluster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let what = "a folder, or the keys `topology`, `conf`, `gres` and `sacctmgr`";
        yaml::short_or_long(
            deserializer,
            what,
            |folder| Ok(Self::Folder(folder.into())),
            Self::Inline,
        )
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Program {
    /// How long it runs.
    Lasting(Span),
    Described(Description),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    /// How long it runs.
    #[serde(alias = "duration")]
    pub runtime: Span,
    /// Its exit code.
    pub exit: u8,
    /// What it writes to standard output as it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub prints: Option<String>,
    /// Only SIGKILL ends it early.
    pub ignores_term: bool,
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let what = "a duration, or the keys `runtime` and `exit`";
        yaml::short_or_long(
            deserializer,
            what,
            |span| span.parse().map(Self::Lasting),
            Self::Described,
        )
    }
}

/// What the shell is to know of `programs`.
pub fn behaviours<'a>(programs: impl IntoIterator<Item = (&'a String, &'a Program)>) -> Programs {
    let behaviour = |program: &Program| match program.clone() {
        Program::Lasting(runtime) => Behaviour {
            duration: runtime.0,
            ..Behaviour::default()
        },
        Program::Described(Description {
            runtime,
            exit,
            prints,
            ignores_term,
        }) => Behaviour {
            duration: runtime.0,
            exit,
            prints,
            ignores_term,
        },
    };
    let mut named: BTreeMap<_, _> = programs
        .into_iter()
        .map(|(name, program)| (name.clone(), behaviour(program)))
        .collect();
    Programs {
        default: named.remove("default"),
        named,
    }
}

/// One of `run`, `fault`, `heal` and `expect`, at a time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an entry: `at`, and one of `run`, `fault`, `heal` and `expect`"
)]
pub struct Entry {
    /// The time since the start. Equal times go in file order.
    pub at: Span,
    /// Repeats the entry at this interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    /// How often it happens in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u64>,
    /// The latest time at which it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Span>,
    /// Shell lines, typed on a login node.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub run: Option<String>,
    /// It holds for every job that meets it, until it is healed or its duration ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heal: Option<Heal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expect>,
    /// Its path in the document, which stays the same when entries around it are taken away.
    #[serde(skip)]
    pub key: String,
}

/// What must be true: of the output of `run`, or of the logs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "`run` with `prints` or `contains`, or `log` with `count`"
)]
pub struct Expect {
    /// Shell lines. With nothing else, they must succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub run: Option<String>,
    /// All that they print on both streams, trimmed.
    #[serde(deserialize_with = "text", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub prints: Option<String>,
    /// A part of what they print.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub contains: Option<String>,
    /// Their exit status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u8>,
    /// Text to look for in the controller's and the nodes' logs so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Scalar>")]
    pub log: Option<String>,
    /// How many lines have it. The default is at least one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

/// An empty value is empty text, and not a key left out.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    String::deserialize(deserializer).map(Some)
}

/// Random faults.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chaos {
    /// The time from one fault to the next.
    pub every: Distribution,
    /// When everything is healed, and drained or down nodes are resumed.
    pub until: Span,
    /// `all` that the cluster allows, or a list.
    #[serde(default)]
    pub kinds: Kinds,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Kinds {
    All(All),
    Listed(Vec<Kind>),
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum All {
    All,
}

impl Default for Kinds {
    fn default() -> Self {
        Self::All(All::All)
    }
}

impl<'de> Deserialize<'de> for Kinds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;

        impl<'de> serde::de::Visitor<'de> for Reader {
            type Value = Kinds;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("`all`, or a list of kinds of fault")
            }

            fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<Kinds, E> {
                match Kind::named(name) {
                    Some(kind) => Ok(Kinds::Listed(vec![kind])),
                    None if name == "all" => Ok(Kinds::default()),
                    None => Err(E::custom(InputError::unknown(
                        "fault",
                        name,
                        Kind::names().chain(["all"]),
                    ))),
                }
            }

            fn visit_seq<A: serde::de::SeqAccess<'de>>(self, list: A) -> Result<Kinds, A::Error> {
                Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(list))
                    .map(Kinds::Listed)
            }
        }

        deserializer.deserialize_any(Reader)
    }
}

/// The JSON Schema of scenario files.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Scenario).as_value())
}
