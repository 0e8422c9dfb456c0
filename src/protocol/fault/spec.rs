//! `fault:` and `heal:`, as a scenario has them.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Kind, Rpc, Scope};
use crate::base::span::Span;
use crate::base::{InputError, NodeId, Signal, StepId};
use crate::config::Config;

/// The commands that talk to the controller or to accounting.
const COMMANDS: [&str; 9] = [
    "sbatch", "srun", "salloc", "squeue", "sinfo", "sacct", "scontrol", "scancel", "sacctmgr",
];

/// `{slow_extern: {nodes: n1, delay: 5m}}`, or a kind's name alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    pub settings: Box<Settings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "FaultSettings")]
pub struct Settings {
    /// A host list. The default is every node.
    pub nodes: Option<String>,
    /// So many of those nodes, drawn from the seed.
    pub count: Option<u32>,
    /// Such a share of those nodes, drawn from the seed.
    pub percent: Option<f64>,
    /// A job's id or name. An array's id stands for all its tasks.
    pub job: Option<Name>,
    /// `batch`, `extern`, `interactive` or a step's number.
    pub step: Option<Name>,
    /// The rank of the task.
    pub rank: Option<u32>,
    /// The kind of message. The default is every kind.
    pub message: Option<Rpc>,
    /// A command's name, such as `squeue`. The default is every command.
    pub command: Option<String>,
    /// The GPU's index on its node. The default is 0.
    pub gpu: Option<u32>,
    /// How long the slow thing takes.
    pub delay: Option<Span>,
    /// The script's exit status. The default is 1.
    pub exit: Option<u8>,
    /// The signal's name or number. The default is KILL.
    pub signal: Option<Name>,
    /// The node's Reason.
    pub reason: Option<String>,
    /// The error's text. The default is "Socket timed out on send/recv operation".
    pub error: Option<String>,
    /// Waits for the first such event, of `job` if that is given.
    pub when: Option<Trigger>,
    /// Begins so much later.
    pub after: Option<Span>,
    /// The chance, from 0 to 1, for each job, step, message, command or node.
    pub probability: Option<f64>,
    /// How often it strikes at most.
    pub times: Option<u32>,
    /// Heals by itself after this long.
    #[serde(rename = "for")]
    pub duration: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    JobStart,
    JobEnd,
    /// A numbered step, or the one that `step` names.
    StepStart,
}

/// A name or a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Name(pub String);

impl Settings {
    /// Those that are set.
    fn given(&self) -> Map<String, Value> {
        given(self)
    }

    pub fn step_id(&self) -> Option<StepId> {
        StepId::parse(&self.step.as_ref()?.0)
    }

    pub fn fatal_signal(&self) -> Option<Signal> {
        self.signal
            .as_ref()
            .map_or(Some(Signal::KILL), |name| Signal::parse(&name.0))
            .filter(|it| it.is_fatal())
    }

    pub fn selects_nodes(&self) -> bool {
        self.nodes.is_some() || self.count.is_some() || self.percent.is_some()
    }

    /// What is wrong with a value, whatever the kind.
    fn flaw(&self) -> Option<&'static str> {
        let outside = |value: Option<f64>, most: f64| {
            value.is_some_and(|value| !(0.0..=most).contains(&value))
        };
        let unfit = |text: &String| text.trim().is_empty() || text.contains(char::is_control);
        [
            (
                self.count.is_some() && self.percent.is_some(),
                "give `count` or `percent`, not both",
            ),
            (self.count == Some(0), "`count` must be at least 1"),
            (self.times == Some(0), "`times` must be at least 1"),
            (self.exit == Some(0), "`exit` must be from 1 to 255"),
            (
                outside(self.percent, 100.0),
                "`percent` must be from 0 to 100",
            ),
            (
                outside(self.probability, 1.0),
                "`probability` must be from 0 to 1",
            ),
            (
                self.step.is_some() && self.step_id().is_none(),
                "`step` must be batch, extern, interactive or a number",
            ),
            (
                self.fatal_signal().is_none(),
                "`signal` must be one that ends a process, such as KILL or SEGV",
            ),
            (
                self.reason.iter().chain(&self.error).any(unfit),
                "`reason` and `error` must be one line of text",
            ),
        ]
        .into_iter()
        .find_map(|(found, flaw)| found.then_some(flaw))
    }
}

fn given(settings: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut all)) = serde_json::to_value(settings) else {
        return Map::new();
    };
    all.retain(|_, value| !value.is_null() && *value != false);
    all
}

impl Fault {
    pub fn new(kind: Kind, settings: Settings) -> Result<Self, InputError> {
        let fault = Self {
            kind,
            settings: Box::new(settings),
        };
        fault.check_settings().map(|()| fault)
    }

    fn check_settings(&self) -> Result<(), InputError> {
        let Self { kind, settings } = self;
        let refuse = |cause: &str, fix: &str| {
            Err(InputError::new(format!("`{kind}` {cause}")).with_fix(fix))
        };
        if let Some(extra) = settings.given().keys().find(|key| !kind.takes(key)) {
            return refuse(
                &format!("has no setting `{extra}`"),
                &format!("it takes {}", kind.settings().join(", ")),
            );
        }
        if let Some(flaw) = settings.flaw() {
            return Err(InputError::new(flaw));
        }
        if let Some(command) = settings
            .command
            .as_deref()
            .filter(|command| !COMMANDS.contains(command))
        {
            return Err(InputError::unknown("command", command, COMMANDS));
        }
        let follows_job = settings.job.is_some() || settings.when.is_some();
        match (kind.scope(), kind) {
            _ if kind.takes("delay") && settings.delay.is_none() => {
                refuse("needs a `delay`", "add, say, `delay: 5m`")
            }
            (Scope::Nodes, _)
                if !(settings.selects_nodes() || follows_job || settings.probability.is_some()) =>
            {
                refuse(
                    "needs to know which nodes",
                    "give `nodes`, `count`, `percent` or `job`; `nodes: ALL` is all",
                )
            }
            (Scope::Commands | Scope::Cluster, _)
                if settings.job.is_some() && settings.when.is_none() =>
            {
                refuse(
                    "meets no job, so `job` only serves `when`",
                    "add `when: job_start`, or remove `job`",
                )
            }
            (_, Kind::DuplicateMessages) if settings.message == Some(Rpc::Launch) => refuse(
                "cannot repeat a launch, whose credential serves once",
                "name another `message`",
            ),
            _ if settings.step_id() == Some(StepId::Extern) && *kind != Kind::Unkillable => refuse(
                "acts on tasks, and the extern step has none",
                "use `slow_extern` or `hung_extern`",
            ),
            _ => Ok(()),
        }
    }

    /// Refuses a fault that names what this cluster lacks.
    pub fn check(&self, config: &Config) -> Result<(), InputError> {
        let nodes = self.candidates(config)?;
        let refuse = |cause: String, fix: &str| Err(InputError::new(cause).with_fix(fix));
        let needs_extern = matches!(self.kind, Kind::SlowExtern | Kind::HungExtern)
            || self.settings.step_id() == Some(StepId::Extern);
        match self.settings.count {
            _ if needs_extern && !config.settings.contain => {
                let cause = format!(
                    "`{}` needs an extern step, and this cluster's jobs have none",
                    self.kind
                );
                refuse(cause, "add PrologFlags=Contain to slurm.conf")
            }
            _ if self.kind == Kind::SlowControllerProlog
                && config.settings.prolog_slurmctld.is_none() =>
            {
                refuse(
                    "this cluster's controller has no prolog".into(),
                    "add PrologSlurmctld=PATH to slurm.conf",
                )
            }
            _ if self.kind == Kind::LostGpu && nodes.is_empty() => refuse(
                format!("none of those nodes has a GPU {}", self.gpu()),
                "GPUs count from 0",
            ),
            Some(count) if count as usize > nodes.len() => refuse(
                format!(
                    "`count` is {count}, but there are only {} such nodes",
                    nodes.len()
                ),
                "lower it",
            ),
            _ => Ok(()),
        }
    }

    /// The nodes that `count` and `percent` draw from, in ascending order.
    pub fn candidates(&self, config: &Config) -> Result<Vec<NodeId>, InputError> {
        let mut nodes = resolve(self.settings.nodes.as_deref().unwrap_or("ALL"), config)?;
        if self.kind == Kind::LostGpu {
            nodes.retain(|&node| config.kind(node).gpus.len() > self.gpu() as usize);
        }
        Ok(nodes)
    }

    pub fn gpu(&self) -> u32 {
        self.settings.gpu.unwrap_or(0)
    }
}

fn resolve(list: &str, config: &Config) -> Result<Vec<NodeId>, InputError> {
    let mut nodes = config
        .resolve(list)
        .filter(|nodes| !nodes.is_empty())
        .ok_or_else(|| {
            let all = config.hostlist(&config.node_ids().collect_vec());
            InputError::new(format!(
                "`{}` is not a list of this cluster's nodes",
                list.escape_debug()
            ))
            .with_fix(format!("its nodes are {all:.200}"))
        })?;
    nodes.sort_unstable();
    nodes.dedup();
    Ok(nodes)
}

/// `all`, a kind's name, or either with settings: `{silent_node: {nodes: n1, resume: true}}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heal {
    /// `None` is all.
    pub kind: Option<Kind>,
    pub nodes: Option<String>,
    pub resume: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HealSettings {
    /// Heals these nodes alone.
    nodes: Option<String>,
    /// Also resumes those of them that are drained or down.
    #[serde(default)]
    resume: bool,
}

impl Heal {
    pub fn check(&self, config: &Config) -> Result<(), InputError> {
        self.only(config).map(drop)
    }

    /// The nodes to which it is limited.
    pub fn only(&self, config: &Config) -> Result<Option<Vec<NodeId>>, InputError> {
        self.nodes
            .as_deref()
            .map(|list| resolve(list, config))
            .transpose()
    }

    fn parts(&self) -> (&'static str, Map<String, Value>) {
        let settings = HealSettings {
            nodes: self.nodes.clone(),
            resume: self.resume,
        };
        (self.kind.map_or("all", Kind::name), given(&settings))
    }
}

/// A name, alone or as the one key of a map whose value is its settings.
trait Named: Sized {
    type Settings: Default + de::DeserializeOwned;

    fn names() -> impl Iterator<Item = &'static str> + Clone;

    fn build(kind: Option<Kind>, settings: Self::Settings) -> Result<Self, InputError>;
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
            Some(kind) if nodes.is_some() && !kind.takes("nodes") => {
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
}

/// Checks as it visits, while the parser still knows the line.
struct Reader<T>(PhantomData<T>);

impl<T: Named> Reader<T> {
    fn kind<E: de::Error>(name: &str) -> Result<Option<Kind>, E> {
        let known = T::names().any(|known| known == name);
        known
            .then(|| Kind::named(name))
            .ok_or_else(|| E::custom(InputError::unknown("fault", name, T::names())))
    }
}

impl<'de, T: Named> Visitor<'de> for Reader<T> {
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
        deserializer.deserialize_any(Reader(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Heal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;

        impl Visitor<'_> for Reader {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a number")
            }

            fn visit_str<E>(self, name: &str) -> Result<Name, E> {
                Ok(Name(name.into()))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Name, E> {
                Ok(Name(number.to_string()))
            }
        }

        deserializer.deserialize_any(Reader)
    }
}

fn write<S: Serializer>(
    (name, settings): (&str, Map<String, Value>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if settings.is_empty() {
        serializer.serialize_str(name)
    } else {
        serializer.collect_map([(name, settings)])
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write((self.kind.name(), self.settings.given()), serializer)
    }
}

impl Serialize for Heal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(self.parts(), serializer)
    }
}

fn show((name, settings): (&str, Map<String, Value>), f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(name)?;
    settings
        .iter()
        .try_for_each(|(key, value)| match value.as_str() {
            Some(text) if !text.contains(' ') => write!(f, " {key}={text}"),
            _ => write!(f, " {key}={value}"),
        })
}

/// `slow_extern nodes=n1 delay=5m`.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show((self.kind.name(), self.settings.given()), f)
    }
}

impl fmt::Display for Heal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.parts(), f)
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

macro_rules! schema {
    ($type:ident, $schema:expr) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                $schema(generator)
            }
        }
    };
}

schema!(Fault, schema_of::<Fault>);
schema!(Heal, schema_of::<Heal>);
schema!(Name, |_| json_schema!({ "type": ["string", "integer"] }));
