//! `scontrol create`, `update` and `delete`, and the settings of the log.

use super::super::{Outcome, Stop};
use super::{Scontrol, keyword};
use crate::base::{Errno, SlurmError};
use crate::config::accounts::abbreviates;
use crate::config::{PartitionChange, PartitionChangeError};
use crate::protocol::{Admin, DebugFlagChange, NodeAction, NodeUpdate};
use crate::release::rules;

pub const NO_CHANGES: &str = "No changes specified";

/// What a command is about. If it names several, the first of these is: a job or a reservation may
/// name a partition or nodes too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entity {
    Job,
    JobByName,
    Step,
    Reservation,
    Node,
    Partition,
    Debug,
}

const ENTITIES: [(&str, usize, Entity); 7] = [
    ("JobId", 3, Entity::Job),
    ("JobName", 4, Entity::JobByName),
    ("NodeName", 3, Entity::Node),
    ("PartitionName", 3, Entity::Partition),
    ("ReservationName", 3, Entity::Reservation),
    ("StepId", 4, Entity::Step),
    ("SlurmctldDebug", 2, Entity::Debug),
];

#[derive(Clone, Copy)]
enum NodeKey {
    Name,
    Features,
    Reason,
    State,
    Weight,
    NotEmulated(&'static str),
}

const NODE_KEYS: [(&str, usize, NodeKey); 12] = [
    ("NodeName", 3, NodeKey::Name),
    ("ActiveFeatures", 3, NodeKey::Features),
    ("AvailableFeatures", 3, NodeKey::Features),
    ("Comment", 3, NodeKey::NotEmulated("Comment")),
    ("Extra", 1, NodeKey::NotEmulated("Extra")),
    ("Features", 1, NodeKey::Features),
    ("Gres", 1, NodeKey::NotEmulated("Gres")),
    ("NodeAddr", 5, NodeKey::NotEmulated("NodeAddr")),
    ("Reason", 1, NodeKey::Reason),
    ("ResumeAfter", 3, NodeKey::NotEmulated("ResumeAfter")),
    ("State", 1, NodeKey::State),
    ("Weight", 1, NodeKey::Weight),
];

const LEVELS: [&str; 10] = [
    "quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5",
];

const DEBUG_FLAGS: &str = "Accrue Agent AuditRPCs Backfill BackfillMap BurstBuffer Cgroup ConMgr CPU_Bind CpuFrequency \
    Data Dependency Energy Federation Gang Gres Hetjob JobAccountGather JobComp JobContainer License Network \
    NodeFeatures NO_CONF_HASH Power Priority Profile Protocol Reservation Route Script SelectType Steps Switch \
    TimeCray TraceJobs Triggers";

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

/// `Key=value` words. The first may also be two, as in `job 7`, or a key alone, as in `reservation`.
fn read_pairs<'a>(words: &[&'a str]) -> Outcome<Vec<Pair<'a>>> {
    let (first, rest) = match *words {
        [key, value, ..] if !key.contains('=') && !value.contains('=') => {
            (Some(Pair { key, value }), &words[2..])
        }
        [key, ..] if !key.contains('=') => (Some(Pair { key, value: "" }), &words[1..]),
        _ => (None, words),
    };
    let read = |word: &&'a str| {
        let (key, value) = word
            .split_once('=')
            .ok_or(format!("Invalid input: {word}\nRequest aborted"))?;
        Ok(Pair { key, value })
    };
    first
        .map(Ok)
        .into_iter()
        .chain(rest.iter().map(read))
        .collect()
}

/// What the pairs are about, and its name.
fn subject<'a>(pairs: &[Pair<'a>]) -> Option<(Entity, &'a str)> {
    let named = pairs
        .iter()
        .filter_map(|pair| Some((keyword(pair.key, &ENTITIES)?, pair.value)));
    named.min_by_key(|(entity, _)| *entity)
}

pub fn unsupported(Pair { key, value }: &Pair) -> Stop {
    format!("Update of this parameter is not supported: {key}={value}\nRequest aborted").into()
}

pub fn update_error(error: SlurmError) -> Stop {
    format!("slurm_update error: {error}").into()
}

fn node_action(Pair { key, value }: &Pair) -> Outcome<NodeAction> {
    use NodeAction::{Down, Drain, Idle, Resume, Undrain};
    let actions = [
        ("DRAIN", Drain),
        ("DOWN", Down),
        ("RESUME", Resume),
        ("UNDRAIN", Undrain),
        ("IDLE", Idle),
    ];
    let found = actions
        .into_iter()
        .find(|(name, _)| abbreviates(value, name, 3));
    found.map(|(_, action)| action).ok_or_else(|| {
        let others =
            "NoResp FAIL FUTURE POWER_DOWN POWER_DOWN_ASAP POWER_DOWN_FORCE POWER_UP CANCEL_REBOOT";
        let invalid = format!(
            "Invalid input: {key}={value}\nRequest aborted\n\
             Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN\n\
             Not all states are valid given a node's prior state"
        );
        super::refuse(value, others, "State=", invalid)
    })
}

impl Scontrol<'_> {
    pub(super) async fn create(&self, words: &[&str]) -> Outcome {
        let pairs = read_pairs(words)?;
        match subject(&pairs) {
            Some((Entity::Reservation, _)) => self.create_reservation(&pairs).await,
            Some((Entity::Partition, name)) => {
                let refused = |error| format!("Error creating the partition: {error}").into();
                let changes = self.partition_changes(&pairs, refused)?;
                self.ask(Admin::CreatePartition(name.into(), changes))
                    .await
                    .map_err(refused)
            }
            Some((Entity::Node, _)) => Err(self.args.not_emulated("`create NodeName`")),
            _ => Err(self
                .args
                .error(format!("Invalid creation entity: {}", words[0]))),
        }
    }

    pub(super) async fn update(&self, words: &[&str]) -> Outcome {
        let pairs = read_pairs(words)?;
        match subject(&pairs) {
            Some((Entity::Job | Entity::JobByName, _)) => self.update_job(&pairs).await,
            Some((Entity::Reservation, name)) => self.update_reservation(name, &pairs).await,
            Some((Entity::Node, list)) => self.update_nodes(list, &pairs).await,
            Some((Entity::Partition, _)) if pairs.len() == 1 => Err(self.args.error(NO_CHANGES)),
            Some((Entity::Partition, name)) => self
                .ask(Admin::UpdatePartition(name.into(), self.partition_changes(&pairs, update_error)?))
                .await
                .map_err(update_error),
            Some((Entity::Debug, level)) => self.set_debug(level).await,
            Some((Entity::Step, _)) => Err(self.args.not_emulated("`update StepId`")),
            None => Err("No valid entity in update command\nInput line must include \"NodeName\", \"PartitionName\", \
                         \"Reservation\", \"JobId\", or \"SlurmctldDebug\""
                .into()),
        }
    }

    pub(super) async fn delete(&self, words: &[&str]) -> Outcome {
        let (function, admin) = match subject(&read_pairs(words)?) {
            Some((Entity::Reservation, name)) => {
                ("delete_reservation", Admin::DeleteReservation(name.into()))
            }
            Some((Entity::Partition, name)) => {
                ("delete_partition", Admin::DeletePartition(name.into()))
            }
            Some((Entity::Node, _)) => return Err(self.args.not_emulated("`delete NodeName`")),
            _ => return Err(format!("Invalid deletion entity: {}", words[0]).into()),
        };
        self.ask(admin)
            .await
            .map_err(|error| format!("{function} {}: {error}", words[0]).into())
    }

    async fn update_nodes(&self, list: &str, pairs: &[Pair<'_>]) -> Outcome {
        let mut update = NodeUpdate::default();
        for pair in pairs {
            let value = pair.value;
            match keyword(pair.key, &NODE_KEYS).ok_or_else(|| unsupported(pair))? {
                NodeKey::Name => {}
                NodeKey::State => update.state = Some(node_action(pair)?),
                NodeKey::Reason => update.reason = Some(value.trim_matches('"').to_owned()),
                NodeKey::Features => {
                    let names = value.split(',').filter(|name| !name.is_empty());
                    update.features = Some(names.map(String::from).collect());
                }
                NodeKey::Weight => {
                    let invalid = |_| {
                        self.args.error(format!(
                            "Weight value ({value}) is not a valid number
{NO_CHANGES}"
                        ))
                    };
                    update.weight = Some(value.parse().map_err(invalid)?);
                }
                NodeKey::NotEmulated(key) => {
                    return Err(self.args.not_emulated(&format!("A node's `{key}`")));
                }
            }
        }
        let needs_reason = matches!(update.state, Some(NodeAction::Drain | NodeAction::Down));
        if needs_reason && update.reason.as_ref().is_none_or(String::is_empty) {
            return Err(
                "You must specify a reason when DOWNING or DRAINING a node. Request denied".into(),
            );
        }
        if pairs.len() == 1 {
            return Err(NO_CHANGES.into());
        }
        let nodes = self.cx.config().resolve(list);
        update.nodes = nodes.ok_or_else(|| update_error(Errno::InvalidNodeName.into()))?;
        self.ask(Admin::Nodes(update)).await.map_err(update_error)
    }

    /// `refused` words an error as the command does when the controller is the one to find it.
    fn partition_changes(
        &self,
        pairs: &[Pair],
        refused: fn(SlurmError) -> Stop,
    ) -> Outcome<Vec<PartitionChange>> {
        let mut changes = Vec::new();
        for &Pair { key, value } in pairs {
            if keyword(key, &ENTITIES) == Some(Entity::Partition) {
                continue;
            }
            let mut message = match PartitionChange::parse(key, value, self.cx.config()) {
                Ok(change) => {
                    changes.push(change);
                    continue;
                }
                Err(PartitionChangeError::UnknownNode) => {
                    return Err(refused(Errno::InvalidNodeName.into()));
                }
                Err(PartitionChangeError::UnknownState) => format!(
                    "Invalid input: {key}={value}\n\
                 scontrol: error: Acceptable State values are UP, DOWN, DRAIN and INACTIVE"
                ),
                Err(PartitionChangeError::UnknownKey) => format!(
                    "Update of this parameter is not supported: {key}={value}\n\n\
                 scontrol: error: Request aborted"
                ),
                Err(PartitionChangeError::NotEmulated(key)) => {
                    return Err(self.args.not_emulated(&format!("a partition's {key}")));
                }
                Err(PartitionChangeError::Other(error)) => error.cause,
            };
            if !self.cx.link.has(rules::SCONTROL_ERRORS_REWORDED) {
                message += "
slurm_update error: No error";
            }
            return Err(self.args.error(message));
        }
        Ok(changes)
    }

    pub(super) async fn set_debug(&self, word: &str) -> Outcome {
        let by_name = || LEVELS.iter().find(|level| level.eq_ignore_ascii_case(word));
        let level = word
            .parse()
            .map_or_else(|_| by_name(), |number: usize| LEVELS.get(number));
        let level = level.ok_or(format!("invalid debug level: {word}"))?;
        self.ask(Admin::SetDebug((*level).into()))
            .await
            .map_err(|error| self.failure("slurm_set_debug_level", &error))
    }

    pub(super) async fn set_debug_flags(&self, words: &[&str]) -> Outcome {
        let read = |word: &&str| {
            let name = word
                .strip_prefix(['+', '-'])
                .ok_or(format!("invalid debug flag: {word}"))?;
            let flag = DEBUG_FLAGS
                .split(' ')
                .find(|flag| flag.eq_ignore_ascii_case(name));
            let invalid = || {
                self.args.error(format!(
                    "Invalid DebugFlag: {name}\ninvalid debug flag: {word}"
                ))
            };
            let flag = flag.ok_or_else(invalid)?;
            Ok(if word.starts_with('+') {
                DebugFlagChange::Add(flag)
            } else {
                DebugFlagChange::Remove(flag)
            })
        };
        let changes = words.iter().map(read).collect::<Outcome<_>>()?;
        self.ask(Admin::SetDebugFlags(changes))
            .await
            .map_err(|error| self.failure("slurm_set_debug_flags", &error))
    }
}
