//! `sshare`. No usage is charged, so every user has the full fair-share factor.

use strum::IntoEnumIterator;

use super::options::{Args, Names, items, options};
use super::table::{Column, Table, TableOptions, split_width};
use super::view::{View, look};
use super::{Context, Outcome, write};
use crate::config::accounts::{Branch, Shares, abbreviates};

options! {
    "sshare";
    Accounts => short('A', "accounts").takes("LIST").does("only these accounts"),
    All => short('a', "all").does("all users"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Format => short('o', "format").takes("FIELDS").does("Name[%[-]width],..."),
    Help => short('h', "help").prints_help(),
    Json => long("json").may_take("PARSER").not_emulated(),
    Long => short('l', "long").not_emulated(),
    NoHeader => short('n', "noheader").does("no heading"),
    Parsable => short('p', "parsable").does("columns end in |"),
    Parsable2 => short('P', "parsable2").does("columns are separated by |"),
    Partition => short('m', "partition").not_emulated(),
    Users => short('u', "users").takes("LIST").does("these users"),
    UsersOnly => short('U', "Users").does("no lines for accounts"),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

impl TableOptions for Opt {
    const PARSABLE: Self = Self::Parsable;
    const PARSABLE2: Self = Self::Parsable2;
    const NO_HEADER: Self = Self::NoHeader;
}

#[derive(Clone, Copy, strum::EnumIter)]
enum Field {
    Account,
    User,
    RawShares,
    NormShares,
    RawUsage,
    EffectiveUsage,
    FairShare,
    Cluster,
}

impl Field {
    fn heading_and_width(self) -> (&'static str, i32) {
        match self {
            Self::Account => ("Account", -20),
            Self::User => ("User", 10),
            Self::RawShares => ("RawShares", 10),
            Self::NormShares => ("NormShares", 11),
            Self::RawUsage => ("RawUsage", 11),
            Self::EffectiveUsage => ("EffectvUsage", 13),
            Self::FairShare => ("FairShare", 10),
            Self::Cluster => ("Cluster", 10),
        }
    }
}

const DEFAULT_FORMAT: &str = "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";

const FIELDS_NOT_EMULATED: [&str; 7] = [
    "GrpTRESMins",
    "GrpTRESRaw",
    "ID",
    "LevelFS",
    "NormUsage",
    "Partition",
    "TRESRunMins",
];

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::<Opt>::parse(cx, words)?;
    if let Some(line) = args.cluster_line(Opt::Clusters)? {
        cx.print(&line);
    }
    let (fields, columns): (Vec<Field>, Vec<Column>) =
        items(args.value(Opt::Format).unwrap_or(DEFAULT_FORMAT))
            .map(|word| column(&args, word))
            .collect::<Outcome<_>>()?;
    let mut table = Table::start(&args, columns);
    let accounts = args.all_names(Opt::Accounts);
    let users = if args.has(Opt::Users) || args.has(Opt::All) {
        args.all_names(Opt::Users)
    } else {
        Names(Some(vec![&cx.user.name]))
    };
    let shows_accounts = !args.has(Opt::UsersOnly);
    let fill = |view: View| {
        let tree = Tree {
            branches: view.records.accounts.tree(),
            view: &view,
            indents: shows_accounts,
        };
        for branch in &tree.branches {
            let is_meant = branch
                .user
                .map_or(shows_accounts, |own| users.admit(&own.user));
            if is_meant && accounts.admit(&branch.account.name) {
                table.row(fields.iter().map(|&field| tree.cell(branch, field)));
            }
        }
        Ok(())
    };
    look(cx, "Couldn't get shares from controller", fill).await?;
    if cx.config().settings.priority.weight_fairshare > 0 {
        cx.not_emulated("the usage that `sshare` shows");
        cx.error("sshare: warning: usage is not emulated by dryrack: these are the figures of an unused cluster");
    }
    write(cx, &table.text);
    Ok(())
}

fn column(args: &Args<'_, Opt>, word: &str) -> Outcome<(Field, Column)> {
    let (typed, width) = split_width(word);
    for field in Field::iter() {
        let (heading, usual) = field.heading_and_width();
        if abbreviates(typed, heading, 1) {
            let width = width.unwrap_or(usual);
            return Ok((
                field,
                Column {
                    heading,
                    width,
                    is_number: false,
                },
            ));
        }
    }
    if FIELDS_NOT_EMULATED
        .iter()
        .any(|name| abbreviates(typed, name, 1))
    {
        return Err(args.not_emulated(typed));
    }
    Err(args.error(format!("Invalid field requested: \"{typed}\"")))
}

fn shares(branch: &Branch) -> f64 {
    match branch.own().shares {
        Some(Shares::Count(count)) => count.into(),
        Some(Shares::Parent) | None => 1.0,
    }
}

struct Tree<'a> {
    view: &'a View<'a>,
    branches: Vec<Branch<'a>>,
    indents: bool,
}

impl Tree<'_> {
    fn cell(&self, branch: &Branch, field: Field) -> String {
        let settings = &self.view.config.settings;
        let is_root = branch.depth == 0;
        let is_weighed = settings.priority.multifactor;
        let fraction = |value: f64| format!("{value:.6}");
        match field {
            Field::Account if self.indents => " ".repeat(branch.depth) + &branch.account.name,
            Field::Account => branch.account.name.clone(),
            Field::User => branch.user.map(|own| own.user.clone()).unwrap_or_default(),
            Field::RawShares if !is_root => shares(branch).to_string(),
            Field::NormShares if is_weighed && is_root => fraction(0.0),
            Field::NormShares if is_weighed => {
                let siblings = self
                    .branches
                    .iter()
                    .filter(|other| other.parent() == branch.parent());
                fraction(shares(branch) / siblings.map(shares).sum::<f64>().max(1.0))
            }
            Field::RawUsage => "0".into(),
            Field::EffectiveUsage => fraction(f64::from(is_root && is_weighed)),
            Field::FairShare if branch.user.is_some() => fraction(f64::from(is_weighed)),
            Field::Cluster => settings.cluster_name.clone(),
            Field::RawShares | Field::NormShares | Field::FairShare => String::new(),
        }
    }
}
