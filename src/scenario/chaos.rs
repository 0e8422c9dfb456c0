//! Faults drawn from the seed, as plain timeline entries.

use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::format::{Chaos, Entry, Kinds};
use crate::base::random::{self, Stream};
use crate::base::span::Span;
use crate::base::{InputError, NodeId};
use crate::config::Config;
use crate::protocol::fault::{Fault, Heal, Kind, Name, Rpc, Scope, Setting, Settings};

const MOST_FAULTS: usize = 100_000;

/// What the last faults set going may yet drain a node, so nodes are resumed once more after this long.
const AFTERMATH: Duration = Duration::from_secs(600);

const MESSAGES: [Rpc; 8] = [
    Rpc::Prolog,
    Rpc::Signal,
    Rpc::Terminate,
    Rpc::Ping,
    Rpc::PrologComplete,
    Rpc::StepComplete,
    Rpc::BatchComplete,
    Rpc::EpilogComplete,
];

impl Chaos {
    /// In order of time, with the healing at the end.
    pub fn entries(&self, config: &Config, seed: u64) -> Result<Vec<Entry>, InputError> {
        let kinds = self.kinds_for(config)?;
        let entry = |at: Duration| Entry {
            at: Span(at),
            key: "chaos".into(),
            ..Entry::default()
        };
        let mut clock = random::stream(seed, "chaos times", 0);
        let mut entries = Vec::new();
        let mut time = Duration::ZERO;
        loop {
            time += self.every.sample(&mut clock);
            if time >= self.until.0 {
                break;
            }
            if entries.len() == MOST_FAULTS {
                let cause = format!("`chaos` would inject more than {MOST_FAULTS} faults");
                return Err(InputError::new(cause).with_fix("lengthen `every`, or shorten `until`"));
            }
            let mut draws = Draws(random::stream(seed, "chaos faults", entries.len() as u64));
            let (kind, nodes) = &kinds[draws.0.random_range(0..kinds.len())];
            let fault = Some(Fault::new(*kind, draws.settings(*kind, nodes, config))?);
            entries.push(Entry {
                fault,
                ..entry(Duration::from_millis(time.as_millis() as u64))
            });
        }
        let heal = |at| Entry {
            heal: Some(Heal {
                resume: true,
                ..Heal::default()
            }),
            ..entry(at)
        };
        entries.extend([self.until.0, self.until.0 + AFTERMATH].map(heal));
        Ok(entries)
    }

    /// Each kind, with the nodes that it can strike.
    fn kinds_for(&self, config: &Config) -> Result<Vec<(Kind, Vec<NodeId>)>, InputError> {
        let with_nodes =
            |&kind: &Kind| Ok::<_, InputError>((kind, Fault::nodes_for(kind, config)?));
        match &self.kinds {
            Kinds::All(_) => Ok(Kind::ALL.iter().flat_map(with_nodes).collect()),
            Kinds::Listed(kinds) if kinds.is_empty() => {
                Err(InputError::new("`kinds` must name a kind of fault"))
            }
            Kinds::Listed(kinds) => kinds.iter().map(with_nodes).collect(),
        }
    }
}

struct Draws(Stream);

impl Draws {
    /// Faults stay small, so that the cluster goes on working and they meet each other and many jobs.
    fn settings(&mut self, kind: Kind, nodes: &[NodeId], config: &Config) -> Settings {
        let (most_nodes, longest) = match kind {
            Kind::CutOff => (8, 600),
            Kind::PauseController => (0, 120),
            Kind::FailingProlog | Kind::FailingEpilog | Kind::Unkillable => (3, 600),
            _ if kind.scope() == Scope::WorkOnNodes => (10, 600),
            _ => (2, 600),
        };
        let longest_delay = match kind {
            Kind::SlowExtern | Kind::SlowEpilog | Kind::SlowProlog => 600,
            _ => 120,
        };
        let is_on_nodes = matches!(kind.scope(), Scope::WorkOnNodes | Scope::Nodes);
        let is_extern =
            kind == Kind::Unkillable && config.settings.contain && self.0.random_bool(0.5);
        let is_chancy = matches!(kind.scope(), Scope::WorkOnNodes | Scope::Commands)
            && self.0.random_bool(0.25);
        let nodes = is_on_nodes.then(|| config.hostlist(self.neighbours(nodes, most_nodes)));
        let mut message = MESSAGES.choose(&mut self.0).copied();
        if !(kind.takes(Setting::Message) && self.0.random_bool(0.5)) {
            message = None;
        }
        Settings {
            nodes,
            step: is_extern.then(|| Name("extern".into())),
            message,
            delay: kind
                .takes(Setting::Delay)
                .then(|| self.seconds(2, longest_delay)),
            probability: is_chancy.then_some(0.5),
            duration: kind
                .takes(Setting::For)
                .then(|| self.seconds(longest / 20, longest)),
            ..Settings::default()
        }
    }

    fn neighbours<'a>(&mut self, nodes: &'a [NodeId], most: usize) -> &'a [NodeId] {
        let count = self.0.random_range(1..=most.min(nodes.len()));
        &nodes[self.0.random_range(0..=nodes.len() - count)..][..count]
    }

    fn seconds(&mut self, least: u64, most: u64) -> Span {
        Span::from_secs(self.0.random_range(least..=most))
    }
}
