//! `sacctmgr show`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::super::options::{Args, items};
use super::super::table::{Column, Table};
use super::super::{Context, Outcome, write};
use super::Opt;
use super::columns::{self, Shape};
use crate::base::Resource;
use crate::config::accounts::{
    Accounts, AdminLevel, Branch, Clauses, Entity, Field, Holder, Key, Limits, ROOT, Record, Term,
    abbreviates, show_size,
};
use crate::release::rules;

const QOS_START: &str = "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,\
    UsageThres,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,\
    MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA";
const QOS_RUN_MINUTES: &str = "MaxTRESRunMinsPA,MaxTRESRunMinsPU";
const QOS_END: &str = "MaxJobsPA,MaxSubmitPA,MinTRES";
const ASSOCIATIONS: &str = "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,\
    GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,\
    DefaultQOS,GrpTRESRunMins";
const CLUSTERS: &str = "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,\
    MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
const USERS: &str = "User,DefaultAccount,Admin";
const ACCOUNTS: &str = "Account,Description,Organization";
const GROUP_LIMITS: &str = "GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins";
const JOB_LIMITS: &str = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";

/// The resources that every cluster has, by their ids from 1 on.
const BUILT_IN_TRES: [&str; 8] = [
    "cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages",
];
const FIRST_OWN_TRES: u32 = 1001;

const NO_ENTITY: &str = "No valid entity in list command\nInput line must include \"Account\", \
    \"Association\", \"Cluster\", \"Configuration\",\n\"Event\", \"Federation\", \"Problem\", \
    \"QOS\", \"Resource\", \"Reservation\",\n\"RunAwayJobs\", \"Stats\", \"Transaction\", \"TRES\", \
    \"User\", or \"WCKey\"";

pub(super) fn run(cx: &Context, args: &Args<'_, Opt>, words: &[String]) -> Outcome {
    let entity = words
        .first()
        .and_then(|word| Entity::parse(word))
        .ok_or(NO_ENTITY)?;
    let mut query = Query {
        cx,
        entity,
        conditions: Clauses::default(),
        with_associations: args.has(Opt::Associations),
        with_coordinators: false,
        shape: Shape::List,
        format: Vec::new(),
    };
    for term in Clauses::parse(&words[1..]).conditions {
        if abbreviates(term.word, "WithAssoc", 5) {
            query.with_associations = true;
        } else if abbreviates(term.word, "WithCoordinators", 5) {
            query.with_coordinators = true;
        } else if abbreviates(term.word, "Tree", 4) {
            query.shape = Shape::Tree;
        } else if abbreviates(term.key, "Format", 1) {
            query.format.push(term);
        } else if term.entity(entity).is_some() {
            query.conditions.conditions.push(term);
        } else {
            return Err(args.not_emulated(&format!("the condition `{}`", term.word)));
        }
    }
    if let Entity::Other(name) = entity {
        return Err(args.not_emulated(&format!("`show {name}`")));
    }
    let (names, columns): (Vec<&str>, Vec<Column>) = items(&query.format())
        .map(|word| columns::find(word, query.shape))
        .collect::<Outcome<_>>()?;
    let mut table = Table::start(args, columns);
    for row in cx.read_database(|records| query.rows(&records.accounts)) {
        table.row(names.iter().map(|name| row.cell(name)));
    }
    write(cx, &table.text);
    Ok(())
}

/// One line of the table.
#[derive(Default)]
struct Row {
    /// By the names of their columns.
    texts: BTreeMap<&'static str, String>,
    /// For the columns that show one resource of a limit.
    limits: Limits,
    is_qos: bool,
}

impl Row {
    fn of(record: Record<'_>) -> Self {
        let keys = Key::all_on(record.holder());
        Self {
            texts: keys
                .filter_map(|key| Some((key.name, record.show(key.field)?)))
                .collect(),
            limits: record.limits().clone(),
            is_qos: record.holder() == Holder::Qos,
        }
    }

    /// Fills a column, unless a setting has.
    fn or(mut self, column: &'static str, text: impl ToString) -> Self {
        self.texts.entry(column).or_insert_with(|| text.to_string());
        self
    }

    fn cell(&self, column: &str) -> String {
        match self.texts.get(column) {
            Some(text) => text.clone(),
            None => self.limit_called(column).unwrap_or_default(),
        }
    }

    /// A limit under another name: `GrpCPUs`, or `MaxJobs` for a QOS's `MaxJobsPerUser`.
    fn limit_called(&self, column: &str) -> Option<String> {
        let (key, resource) = Key::find(column, self.is_qos.then_some(Holder::Qos))?;
        let Field::Limit(scope, measure) = key.field else {
            return None;
        };
        let Some(resource) = resource else {
            return self.texts.get(key.name).cloned();
        };
        let amount = self.limits.of(scope).resources(measure)?.get(&resource)?;
        Some(match resource {
            Resource::Memory => show_size(amount),
            _ => amount.to_string(),
        })
    }

    /// Leaves out what belongs to an association, and not to its user or account.
    fn without_association(mut self, name_column: &str) -> Self {
        let own = [
            name_column,
            "DefaultAccount",
            "AdminLevel",
            "Description",
            "Organization",
            "Coordinators",
        ];
        self.texts.retain(|column, _| own.contains(column));
        self.limits = Limits::default();
        self
    }
}

struct Query<'a> {
    cx: &'a Context,
    entity: Entity,
    conditions: Clauses<'a>,
    with_associations: bool,
    with_coordinators: bool,
    shape: Shape,
    format: Vec<Term<'a>>,
}

impl Query<'_> {
    fn admits(&self, kind: Entity, name: &str) -> bool {
        self.conditions.admit(kind, self.entity, name)
    }

    fn format(&self) -> String {
        let given = self.format.iter().map(|term| term.value).join(",");
        if !given.is_empty() {
            return given;
        }
        let shows_run_minutes = self.cx.config().release.has(rules::QOS_SHOWS_RUN_MINUTES);
        match self.entity {
            Entity::Qos if shows_run_minutes => format!("{QOS_START},{QOS_RUN_MINUTES},{QOS_END}"),
            Entity::Qos => format!("{QOS_START},{QOS_END}"),
            Entity::Tres => "Type,Name%15,ID".into(),
            Entity::Cluster => CLUSTERS.into(),
            Entity::User if self.with_associations => {
                format!("{USERS},Cluster,Account,Partition,Share,Priority,{JOB_LIMITS}")
            }
            Entity::User if self.with_coordinators => format!("{USERS},Coordinators"),
            Entity::User => USERS.into(),
            Entity::Account if self.with_associations => {
                format!(
                    "{ACCOUNTS},Cluster,ParentName,User,Share,Priority,{GROUP_LIMITS},{JOB_LIMITS}"
                )
            }
            Entity::Account if self.with_coordinators => format!("{ACCOUNTS},Coordinators"),
            Entity::Account => ACCOUNTS.into(),
            Entity::Association | Entity::Other(_) => ASSOCIATIONS.into(),
        }
    }

    fn rows(&self, all: &Accounts) -> Vec<Row> {
        match self.entity {
            Entity::Qos => self.qos(all),
            Entity::Tres => self.tres(),
            Entity::Association | Entity::Other(_) => self.associations(all),
            // The cluster's limits are those of `root`.
            Entity::Cluster => self.associations(all).into_iter().take(1).collect(),
            Entity::User => self.associations_by("User", all),
            Entity::Account => self.associations_by("Account", all),
        }
    }

    fn qos(&self, all: &Accounts) -> Vec<Row> {
        let meant = all
            .qos
            .iter()
            .filter(|qos| self.admits(Entity::Qos, &qos.name));
        let rows = meant.map(|qos| {
            Row::of(Record::Qos(qos))
                .or("Name", &qos.name)
                .or("Description", &qos.name)
                .or("ID", all.qos_id(&qos.name))
                .or("PreemptMode", "cluster")
                .or("UsageFactor", "1.000000")
        });
        rows.collect()
    }

    fn tres(&self) -> Vec<Row> {
        let own = self
            .cx
            .config()
            .settings
            .accounted_tres
            .iter()
            .map(String::as_str);
        let all = (1..).zip(BUILT_IN_TRES).chain((FIRST_OWN_TRES..).zip(own));
        let rows = all.map(|(id, tres)| {
            let (kind, name) = tres.split_once('/').unwrap_or((tres, ""));
            Row::default()
                .or("Type", kind)
                .or("Name", name)
                .or("ID", id)
        });
        rows.collect()
    }

    fn associations(&self, all: &Accounts) -> Vec<Row> {
        let is_meant = |branch: &Branch| {
            self.admits(Entity::Cluster, &self.cx.config().settings.cluster_name)
                && self.admits(Entity::Account, &branch.account.name)
                && self.admits(Entity::User, branch.user.map_or("", |own| &own.user))
        };
        let meant = all
            .listed(self.cx.config().release)
            .into_iter()
            .filter(is_meant);
        meant.map(|branch| self.association(all, branch)).collect()
    }

    /// A row for each user or account, or with `WithAssoc` for each of its associations.
    fn associations_by(&self, column: &str, all: &Accounts) -> Vec<Row> {
        let mut rows = self.associations(all);
        rows.retain(|row| row.texts.contains_key(column));
        rows.sort_by(|a, b| a.texts[column].cmp(&b.texts[column]));
        if self.with_associations {
            return rows;
        }
        rows.dedup_by(|a, b| a.texts[column] == b.texts[column]);
        rows.into_iter()
            .map(|row| row.without_association(column))
            .collect()
    }

    fn association(&self, all: &Accounts, branch: Branch<'_>) -> Row {
        let account = branch.account;
        let row = match branch.user {
            Some(own) => {
                let default = all.association(&own.user, None);
                let row = Row::of(Record::User(own, own.effective()))
                    .or("User", &own.user)
                    .or(
                        "DefaultAccount",
                        default.map_or("", |default| &default.account),
                    );
                if own.user == ROOT || (own.user == self.cx.user.name && self.cx.user.owns_cluster)
                {
                    row.or("AdminLevel", AdminLevel::Administrator)
                } else {
                    row.or("AdminLevel", "None")
                }
            }
            None => Row::of(Record::Account(
                account,
                &all.inherited(&account.own, &account.name),
            )),
        };
        let indent = match self.shape {
            Shape::Tree => branch.depth,
            Shape::List => 0,
        };
        row.or("Cluster", &self.cx.config().settings.cluster_name)
            .or("Account", " ".repeat(indent) + &account.name)
            .or(
                "Description",
                account.description.as_ref().unwrap_or(&account.name),
            )
            .or("Organization", account.organization())
            .or("Coordinators", self.coordination(all, branch))
            .or("Fairshare", 1)
            .or("ControlHost", "127.0.0.1")
            .or("ControlPort", 6817)
    }

    /// With `WithCoord`, the accounts that a user coordinates, or the users who coordinate an account.
    fn coordination(&self, all: &Accounts, branch: Branch<'_>) -> String {
        let of = |account: &str| all.lineage(account).flat_map(|above| &above.coordinators);
        match (self.entity, branch.user) {
            _ if !self.with_coordinators => String::new(),
            (Entity::User, Some(own)) => {
                let names = all.accounts.iter().map(|account| &account.name);
                names
                    .filter(|name| of(name).contains(&own.user))
                    .sorted()
                    .join(",")
            }
            _ => of(&branch.account.name).sorted().dedup().join(","),
        }
    }
}
