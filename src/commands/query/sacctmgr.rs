//! `sacctmgr`. What it changes is in `config::accounts`; this is its dialogue, and `show`.

use itertools::Itertools;

use super::args::{Args, items};
use super::table::{Column, Table, split_width};
use super::view::View;
use super::{Context, Outcome, write};
use crate::base::SlurmError;
use crate::config::accounts::{
    Account, Accounts, Association, Clauses, Entity, Key, Settings, Verb, Voice, abbreviates,
};
use crate::protocol::{Admin, Request};
use crate::records::Job;
use crate::release::rules;

const OPTIONS: &str = "
-s --associations            show the associations of users and accounts too
-h --help                    print this text
-i --immediate               commit changes without asking
   --json[=PARSER]           not emulated
-n --noheader                no heading
-o --oneliner                accepted
-p --parsable                columns end in |
-P --parsable2               columns are separated by |
-Q --quiet                   print nothing but errors and tables
-r --readonly                change nothing
   --yaml[=PARSER]           not emulated";

/// Each column's names, heading and width. One that is a setting has the setting's name first.
const COLUMNS: &str = "Account/Acct:Account:10 AdminLevel:Admin:9 Cluster:Cluster:10 Comment:Comment:20 \
    ControlHost:ControlHost:15 ControlPort:ControlPort:12 DefaultAccount:Def_Acct:10 DefaultQOS/DefQOS:Def_QOS:9 \
    Description:Descr:20 Fairshare/Shares:Share:9 Flags:Flags:40 GraceTime:GraceTime:10 GrpCPUs:GrpCPUs:8 \
    GrpCPUMins:GrpCPUMins:11 GrpJobs:GrpJobs:7 GrpJobsAccrue:GrpJobsAccrue:13 GrpMemory:GrpMem:7 GrpNodes:GrpNodes:8 \
    GrpSubmitJobs:GrpSubmit:9 GrpTRES:GrpTRES:13 GrpTRESMins:GrpTRESMins:13 GrpTRESRunMins:GrpTRESRunMins:13 \
    GrpWall:GrpWall:11 ID:ID:6 MaxCPUsPerJob:MaxCPUs:8 MaxCPUsPerUser/MaxCPUsPU:MaxCPUsPU:9 MaxCPUMinsPerJob:MaxCPUMins:11 \
    MaxJobs:MaxJobs:7 MaxJobsPerUser/MaxJobsPU:MaxJobsPU:9 MaxJobsPerAccount/MaxJobsPA:MaxJobsPA:9 \
    MaxJobsAccrue:MaxJobsAccrue:13 MaxNodesPerJob:MaxNodes:8 MaxNodesPerUser/MaxNodesPU:MaxNodesPU:10 \
    MaxSubmitJobs:MaxSubmit:9 MaxSubmitJobsPerUser/MaxSubmitJobsPU/MaxSubmitPU:MaxSubmitPU:11 \
    MaxSubmitJobsPerAccount/MaxSubmitJobsPA/MaxSubmitPA:MaxSubmitPA:11 MaxTRESPerJob:MaxTRES:13 \
    MaxTRESPerNode:MaxTRESPerNode:14 MaxTRESPerUser/MaxTRESPU:MaxTRESPU:13 MaxTRESPerAccount/MaxTRESPA:MaxTRESPA:13 \
    MaxTRESMinsPerJob:MaxTRESMins:13 MaxTRESRunMinsPerAccount/MaxTRESRunMinsPA:MaxTRESRunMinsPA:22 \
    MaxTRESRunMinsPerUser/MaxTRESRunMinsPU:MaxTRESRunMinsPU:22 MaxWall/MaxWallDurationPerJob:MaxWall:11 \
    MinTRESPerJob:MinTRES:13 Name:Name:10 Organization:Org:20 Parent/ParentName:ParentName:10 Partition:Partition:10 \
    Priority:Priority:10 Preempt:Preempt:10 PreemptExemptTime:PreemptExemptTime:19 PreemptMode:PreemptMode:11 \
    QOS/QosLevel:QOS:20 RPC:RPC:5 Type:Type:8 UsageFactor:UsageFactor:11 UsageThreshold:UsageThres:10 User:User:10";

const QOS: &str = "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,GrpTRES,\
    GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,\
    MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES";
const ASSOCIATIONS: &str = "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,\
    MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins";
const CLUSTERS: &str = "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
const GROUP_LIMITS: &str = "GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins";
const JOB_LIMITS: &str = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, "sacctmgr", OPTIONS, words)?;
    let words: Vec<String> = args.operands.iter().map(|&word| word.into()).collect();
    let first = args
        .operands
        .first()
        .ok_or_else(|| args.not_emulated("the interactive mode"))?;
    let others = [
        "archive",
        "clear",
        "dump",
        "load",
        "ping",
        "reconfigure",
        "rollup",
        "shutdown",
    ];
    match Verb::parse(first) {
        Some(Verb::Show) => show(cx, &args, &words[1..]),
        None if abbreviates(first, "version", 4) => {
            cx.print(&format!("slurm {}", cx.config().release));
            Ok(())
        }
        None if others.iter().any(|verb| abbreviates(first, verb, 3)) => {
            Err(args.not_emulated(&format!("`{first}`")))
        }
        _ if args.has("readonly") => Err("Can't run this command in readonly mode.".into()),
        _ => change(cx, &args, words).await,
    }
}

async fn change(cx: &Context, args: &Args<'_>, words: Vec<String>) -> Outcome {
    let refusal = |error: SlurmError| {
        error
            .details
            .iter()
            .cloned()
            .chain([error.to_string()])
            .join("\n")
    };
    let voice = Voice {
        cluster: &cx.config().settings.cluster_name,
        release: cx.config().release,
    };
    let (_, outcome) = cx
        .link
        .records()
        .accounts
        .preview(&words, voice)
        .map_err(refusal)?;
    outcome
        .lines
        .iter()
        .filter(|_| !args.has("quiet"))
        .for_each(|line| cx.print(line));
    if !args.has("immediate") {
        write(
            cx,
            "Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ",
        );
        let answer = cx.host.read_stdin().await.unwrap_or_default();
        cx.print("");
        if !matches!(answer.first(), Some(b'y' | b'Y')) {
            cx.print(" Changes Discarded");
            return Ok(());
        }
    }
    cx.ask(Request::Admin(
        cx.user.clone(),
        Box::new(Admin::Accounts(words)),
    ))
    .await
    .map_err(refusal)?;
    outcome
        .notes
        .lines()
        .for_each(|note| cx.error(&format!("sacctmgr: warning: {note}")));
    Ok(())
}

/// A node of the tree of associations: an account, or one of its users.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub account: &'a Account,
    pub user: Option<&'a Association>,
    pub depth: usize,
}

/// Each account, then its users, then the accounts under it.
pub fn tree(all: &Accounts) -> Vec<Branch<'_>> {
    let (mut branches, mut stack) = (Vec::new(), vec![(&all.accounts[0], 0)]);
    while let Some((account, depth)) = stack.pop() {
        let users = all
            .associations
            .iter()
            .filter(|own| own.account == account.name)
            .sorted_by_key(|own| &own.user);
        branches.push(Branch {
            account,
            user: None,
            depth,
        });
        branches.extend(users.map(|user| Branch {
            account,
            user: Some(user),
            depth: depth + 1,
        }));
        let children = all
            .accounts
            .iter()
            .filter(|own| own.settings.get("Parent") == Some(&account.name));
        stack.extend(
            children
                .sorted_by_key(|own| &own.name)
                .rev()
                .map(|child| (child, depth + 1)),
        );
    }
    branches
}

pub fn association_id(view: &View, job: &Job) -> usize {
    let accounts = &view.records.accounts;
    accounts.association_id(&job.spec.user.name, &job.terms.account)
}

pub fn qos_id(view: &View, name: &str) -> usize {
    view.records.accounts.qos_id(name)
}

fn show(cx: &Context, args: &Args, words: &[String]) -> Outcome {
    let entity = words.first().and_then(|word| Entity::parse(word)).ok_or(
        "No valid entity in list command\nInput line must include \"Account\", \"Association\", \"Cluster\", \
         \"Configuration\",\n\"Event\", \"Federation\", \"Problem\", \"QOS\", \"Resource\", \"Reservation\",\n\
         \"RunAwayJobs\", \"Stats\", \"Transaction\", \"TRES\", \"User\", or \"WCKey\"",
    )?;
    let records = cx.link.records();
    let view = View::new(cx, &records);
    let mut query = Query {
        view: &view,
        entity,
        clauses: Clauses::parse(&words[1..]),
        is_tree: false,
    };
    let mut take = |word: &str, least| {
        query
            .clauses
            .conditions
            .extract_if(.., |term| abbreviates(term.word, word, least))
            .count()
            > 0
    };
    let (with_associations, is_tree) = (
        take("WithAssoc", 5) || args.has("associations"),
        take("Tree", 4),
    );
    query.is_tree = is_tree;
    let is_format = |term: &mut crate::config::accounts::Term| abbreviates(term.key, "Format", 1);
    let given = query
        .clauses
        .conditions
        .extract_if(.., is_format)
        .map(|term| term.value)
        .join(",");
    if let Some(term) = query
        .clauses
        .conditions
        .iter()
        .find(|term| term.entity(entity).is_none())
    {
        return Err(args.not_emulated(&format!("the condition `{}`", term.word)));
    }
    let (default, rows) = query
        .rows(with_associations)
        .map_err(|name| args.not_emulated(&format!("`show {name}`")))?;
    let format = if given.is_empty() { default } else { given };
    let (names, columns): (Vec<&str>, Vec<Column>) = items(&format)
        .map(|word| column(word, is_tree))
        .collect::<Outcome<Vec<_>>>()?
        .into_iter()
        .unzip();
    let mut table = Table::new(cx, args, columns);
    rows.iter()
        .for_each(|row| table.row(names.iter().map(|name| cell(row, name, entity))));
    write(cx, &table.text);
    Ok(())
}

fn column(word: &str, is_tree: bool) -> Outcome<(&'static str, Column)> {
    let (typed, width) = split_width(word);
    let mut all = COLUMNS
        .split(' ')
        .filter_map(|column| column.split(':').collect_tuple());
    let found = all.find(|(names, ..): &(&str, &str, &str)| {
        names.split('/').any(|name| abbreviates(typed, name, 1))
    });
    let (names, heading, usual) = found.ok_or(format!("Unknown field '{typed}'"))?;
    let name = names.split('/').next().unwrap_or(names);
    let usual = if is_tree && name == "Account" {
        -20
    } else {
        usual.parse().unwrap_or(10)
    };
    let heading = [("Def_Acct", "Def Acct"), ("Def_QOS", "Def QOS")]
        .iter()
        .find(|own| own.0 == heading)
        .map_or(heading, |own| own.1);
    Ok((
        name,
        Column {
            heading,
            width: width.unwrap_or(usual),
            is_number: false,
        },
    ))
}

fn cell(row: &Settings, name: &str, entity: Entity) -> String {
    let setting = || match Key::find(name, (entity == Entity::Qos).then_some(entity))? {
        (key, Some(resource)) => row
            .get(key.name)?
            .split(',')
            .find_map(|part| part.strip_prefix(resource)?.strip_prefix('='))
            .map(String::from),
        (key, None) => row
            .get(key.name)
            .filter(|_| key.name.starts_with("Max"))
            .cloned(),
    };
    row.get(name).cloned().or_else(setting).unwrap_or_default()
}

struct Query<'a> {
    view: &'a View<'a>,
    entity: Entity,
    clauses: Clauses<'a>,
    is_tree: bool,
}

/// `settings`, with `defaults` for what it lacks.
fn with<const N: usize>(settings: &Settings, defaults: [(&'static str, &str); N]) -> Settings {
    defaults
        .into_iter()
        .map(|(key, value)| (key, value.to_owned()))
        .chain(settings.clone())
        .collect()
}

impl Query<'_> {
    fn admits(&self, kind: Entity, name: &str) -> bool {
        self.clauses.admit(kind, self.entity, name)
    }

    /// The default format, and the rows. The error is the name of an entity that is not emulated.
    fn rows(&self, with_associations: bool) -> Result<(String, Vec<Settings>), &'static str> {
        let mut rows = self.associations();
        let format = match (self.entity, with_associations) {
            (Entity::Other(name), _) => return Err(name),
            (Entity::Qos, _) if self.view.has(rules::FIELDS_OF_24_05) => {
                return Ok((QOS.into(), self.qos()));
            }
            (Entity::Qos, _) => {
                return Ok((
                    QOS.replace("MaxTRESRunMinsPA,MaxTRESRunMinsPU,", ""),
                    self.qos(),
                ));
            }
            (Entity::Tres, _) => return Ok(("Type,Name%15,ID".into(), self.tres())),
            (Entity::Association, _) => return Ok((ASSOCIATIONS.into(), rows)),
            (Entity::Cluster, _) => {
                return Ok((CLUSTERS.into(), rows.into_iter().take(1).collect()));
            }
            (Entity::User, false) => "User,DefaultAccount,Admin".into(),
            (Entity::User, true) => {
                format!(
                    "User,DefaultAccount,Admin,Cluster,Account,Partition,Share,Priority,{JOB_LIMITS}"
                )
            }
            (Entity::Account, false) => "Account,Description,Organization".into(),
            (Entity::Account, true) => {
                format!(
                    "Account,Description,Organization,Cluster,ParentName,User,Share,Priority,{GROUP_LIMITS},{JOB_LIMITS}"
                )
            }
        };
        let key = if self.entity == Entity::User {
            "User"
        } else {
            "Account"
        };
        rows.retain(|row| row.contains_key(key));
        rows.sort_by(|a, b| a[key].cmp(&b[key]));
        if !with_associations {
            rows.dedup_by(|a, b| a[key] == b[key]);
            let own = [
                key,
                "DefaultAccount",
                "AdminLevel",
                "Description",
                "Organization",
            ];
            rows.iter_mut()
                .for_each(|row| row.retain(|key, _| own.contains(key)));
        }
        Ok((format, rows))
    }

    fn qos(&self) -> Vec<Settings> {
        let all = self
            .view
            .records
            .accounts
            .qos
            .iter()
            .filter(|qos| self.admits(Entity::Qos, &qos.name));
        all.map(|qos| {
            let id = qos_id(self.view, &qos.name).to_string();
            let usual = [
                ("Priority", "0"),
                ("PreemptMode", "cluster"),
                ("UsageFactor", "1.000000"),
                ("ID", &id),
            ];
            let mut row = with(
                &with(&qos.settings, usual),
                [("Name", &qos.name), ("Description", &qos.name)],
            );
            row.insert(
                "GraceTime",
                crate::base::units::full_clock(qos.grace_time.as_secs()),
            );
            row
        })
        .collect()
    }

    fn tres(&self) -> Vec<Settings> {
        let usual = (1..).zip("cpu mem energy node billing fs/disk vmem pages".split(' '));
        let own = (1001..).zip(
            self.view
                .config
                .settings
                .accounted_tres
                .iter()
                .map(String::as_str),
        );
        let row = |(id, tres): (u32, &str)| {
            let (kind, name) = tres.split_once('/').unwrap_or((tres, ""));
            with(
                &Settings::new(),
                [("Type", kind), ("Name", name), ("ID", &id.to_string())],
            )
        };
        usual.chain(own).map(row).collect()
    }

    fn associations(&self) -> Vec<Settings> {
        let is_meant = |Branch { account, user, .. }: &Branch| {
            self.admits(Entity::Cluster, &self.view.config.settings.cluster_name)
                && self.admits(Entity::Account, &account.name)
                && self.admits(Entity::User, user.map_or("", |own| &own.user))
        };
        tree(&self.view.records.accounts)
            .into_iter()
            .filter(is_meant)
            .map(|branch| self.association(branch))
            .collect()
    }

    fn association(
        &self,
        Branch {
            account,
            user,
            depth,
        }: Branch,
    ) -> Settings {
        let (all, config) = (&self.view.records.accounts, self.view.config);
        let own = all.inherited(
            user.map_or(&account.settings, |user| &user.settings),
            &account.name,
        );
        let described = |key| account.settings.get(key).map(String::as_str);
        let organization =
            described("Organization").or(described("Parent").filter(|parent| *parent != "root"));
        let name = " ".repeat(if self.is_tree { depth } else { 0 }) + &account.name;
        let row = with(
            &own,
            [
                ("Cluster", &config.settings.cluster_name),
                ("Account", &name),
                (
                    "Description",
                    described("Description").unwrap_or(&account.name),
                ),
                ("Organization", organization.unwrap_or(&account.name)),
                ("Fairshare", "1"),
                ("ControlHost", "127.0.0.1"),
                ("ControlPort", "6817"),
            ],
        );
        let Some(Association { user, .. }) = user else {
            return row;
        };
        let default = all
            .association(user, None)
            .map_or("", |default| &default.account);
        let level = if user == "root" || *user == self.view.cx.user.name {
            "Administrator"
        } else {
            "None"
        };
        with(
            &row,
            [
                ("User", user),
                ("DefaultAccount", default),
                ("AdminLevel", level),
            ],
        )
    }
}
