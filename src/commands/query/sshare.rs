//! `sshare`. No usage is charged, so every user has the full fair-share factor.

use itertools::Itertools;

use super::args::{Args, items};
use super::sacctmgr::{Branch, tree};
use super::table::{Column, Table, split_width};
use super::view::{View, look};
use super::{Context, Outcome, write};
use crate::config::accounts::abbreviates;

const OPTIONS: &str = "
-A --accounts=LIST           only these accounts
-a --all                     all users
-M --clusters|cluster=LIST   this cluster's name, or `all`
-o --format=FIELDS           Name[%[-]width],...
-h --help                    print this text
   --json[=PARSER]           not emulated
-l --long                    not emulated
-n --noheader                no heading
-p --parsable                columns end in |
-P --parsable2               columns are separated by |
-m --partition               not emulated
-u --users=LIST              these users
-U --Users                   no lines for accounts
   --yaml[=PARSER]           not emulated";

const FIELDS: [(&str, i32); 8] = [
    ("Account", -20),
    ("User", 10),
    ("RawShares", 10),
    ("NormShares", 11),
    ("RawUsage", 11),
    ("EffectvUsage", 13),
    ("FairShare", 10),
    ("Cluster", 10),
];

const OTHER_FIELDS: [&str; 7] = [
    "GrpTRESMins",
    "GrpTRESRaw",
    "ID",
    "LevelFS",
    "NormUsage",
    "Partition",
    "TRESRunMins",
];

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::parse(cx, "sshare", OPTIONS, words)?;
    args.cluster_line()?.iter().for_each(|line| cx.print(line));
    let default = FIELDS[..7].iter().map(|(name, _)| name).join(",");
    let columns = items(args.value("format").unwrap_or(&default)).map(|word| column(&args, word));
    let columns: Vec<Column> = columns.collect::<Outcome<_>>()?;
    let mut table = Table::new(cx, &args, columns.clone());
    let users = match args.all_names("users") {
        named if named.0.is_some() || args.has("all") => named,
        _ => super::args::Names(Some(vec![&cx.user.name])),
    };
    let fill =
        |view: View| {
            let all = tree(&view.records.accounts);
            for branch in all
                .iter()
                .filter(|branch| args.all_names("accounts").admit(&branch.account.name))
            {
                if branch
                    .user
                    .map_or(!args.has("Users"), |own| users.admit(&own.user))
                {
                    table.row(columns.iter().map(|column| {
                        cell(&view, &all, branch, column.heading, !args.has("Users"))
                    }));
                }
            }
            Ok(())
        };
    look(cx, "Couldn't get shares from controller", fill).await?;
    if cx.config().settings.priority.weight_fairshare > 0 {
        cx.error("sshare: warning: usage is not emulated by dryrack: these are the figures of an unused cluster");
    }
    write(cx, &table.text);
    Ok(())
}

fn column(args: &Args, word: &str) -> Outcome<Column> {
    let (typed, width) = split_width(word);
    match FIELDS.iter().find(|(name, _)| abbreviates(typed, name, 1)) {
        Some(&(heading, usual)) => Ok(Column {
            heading,
            width: width.unwrap_or(usual),
            is_number: false,
        }),
        None if OTHER_FIELDS.iter().any(|name| abbreviates(typed, name, 1)) => {
            Err(args.not_emulated(typed))
        }
        None => Err(args.error(format!("Invalid field requested: \"{typed}\""))),
    }
}

fn shares(branch: &Branch) -> f64 {
    let settings = branch
        .user
        .map_or(&branch.account.settings, |user| &user.settings);
    settings
        .get("Fairshare")
        .and_then(|shares| shares.parse().ok())
        .unwrap_or(1.0)
}

/// The account that it shares with its siblings.
fn parent<'a>(branch: &Branch<'a>) -> Option<&'a String> {
    if branch.user.is_some() {
        Some(&branch.account.name)
    } else {
        branch.account.settings.get("Parent")
    }
}

fn cell(view: &View, all: &[Branch], branch: &Branch, name: &str, indents: bool) -> String {
    let (is_root, is_weighed) = (branch.depth == 0, view.config.settings.priority.multifactor);
    let fraction = |value: f64| format!("{value:.6}");
    match name {
        "Account" => " ".repeat(if indents { branch.depth } else { 0 }) + &branch.account.name,
        "User" => branch.user.map(|own| own.user.clone()).unwrap_or_default(),
        "RawShares" if !is_root => shares(branch).to_string(),
        "NormShares" if is_weighed && is_root => fraction(0.0),
        "NormShares" if is_weighed => {
            let siblings: f64 = all
                .iter()
                .filter(|other| parent(other) == parent(branch))
                .map(shares)
                .sum();
            fraction(shares(branch) / siblings.max(1.0))
        }
        "RawUsage" => "0".into(),
        "EffectvUsage" => fraction(f64::from(is_root && is_weighed)),
        "FairShare" if branch.user.is_some() => fraction(f64::from(is_weighed)),
        "Cluster" => view.config.settings.cluster_name.clone(),
        _ => String::new(),
    }
}
