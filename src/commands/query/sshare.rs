//! `sshare`: shares, usage and fair-share factors.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::options::{Args, Names, items, options};
use super::table::{Column, Table, TableOptions, split_width};
use super::view::{View, look};
use super::{Context, Outcome, write};
use crate::base::{Resource, TresOrder};
use crate::config::FairShare;
use crate::config::accounts::{LimitScope, Shares, abbreviates};
use crate::release::rules;
use crate::views::ShareInfo;

options! {
    "sshare";
    Accounts => short('A', "accounts").takes("LIST").does("only these accounts"),
    All => short('a', "all").does("all users"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Format => short('o', "format").takes("FIELDS").does("Name[%[-]width],..."),
    Help => short('h', "help").prints_help(),
    Json => long("json").may_take("PARSER").not_emulated(),
    Long => short('l', "long").does("more columns"),
    NoHeader => short('n', "noheader").does("no heading"),
    Parsable => short('p', "parsable").does("columns end in |"),
    Parsable2 => short('P', "parsable2").does("columns are separated by |"),
    Partition => short('m', "partition").does("the partition of each association too"),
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
    GrpTresMins,
    GrpTresRaw,
    LevelFs,
    NormUsage,
    Partition,
    TresRunMins,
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
            Self::GrpTresMins => ("GrpTRESMins", 30),
            Self::GrpTresRaw => ("GrpTRESRaw", 30),
            Self::LevelFs => ("LevelFS", 10),
            Self::NormUsage => ("NormUsage", 11),
            Self::Partition => ("Partition", 12),
            Self::TresRunMins => ("TRESRunMins", 30),
        }
    }
}

fn default_format(cx: &Context, args: &Args<'_, Opt>) -> String {
    let is_long = args.has(Opt::Long);
    let is_fair_tree = cx.config().settings.priority.fair_share == FairShare::FairTree;
    let columns = [
        ("Account,User", true),
        ("Partition", args.has(Opt::Partition)),
        ("RawShares,NormShares,RawUsage", true),
        ("NormUsage", is_long),
        ("EffectvUsage,FairShare", true),
        ("LevelFS", is_long && is_fair_tree),
        ("GrpTRESMins,TRESRunMins", is_long),
    ];
    columns
        .into_iter()
        .filter(|(_, is_shown)| *is_shown)
        .map(|(names, _)| names)
        .join(",")
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::<Opt>::parse(cx, words)?;
    if let Some(line) = args.cluster_line(Opt::Clusters)? {
        cx.print(&line);
    }
    let (fields, columns): (Vec<Field>, Vec<Column>) = items(
        args.value(Opt::Format)
            .unwrap_or(&default_format(cx, &args)),
    )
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
        // A row is indented by the accounts above it that are shown.
        let mut shown_above: Vec<usize> = Vec::new();
        for share in view.shares() {
            let branch = &share.branch;
            shown_above.retain(|&depth| depth < branch.depth);
            let is_meant = branch
                .user
                .map_or(shows_accounts, |own| users.admit(&own.user));
            if is_meant && accounts.admit(&branch.account.name) {
                table.row(
                    fields
                        .iter()
                        .map(|&field| cell(&view, &share, shown_above.len(), field)),
                );
                shown_above.push(branch.depth);
            }
        }
        Ok(())
    };
    look(cx, "Couldn't get shares from controller", fill).await?;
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
    if abbreviates(typed, "ID", 1) {
        return Err(args.not_emulated(typed));
    }
    Err(args.error(format!("Invalid field requested: \"{typed}\"")))
}

fn cell(view: &View, share: &ShareInfo, indent: usize, field: Field) -> String {
    let settings = &view.config.settings;
    let ShareInfo {
        branch, standing, ..
    } = share;
    let is_root = branch.depth == 0;
    let shares = branch.own().shares.unwrap_or(Shares::Count(1));
    // `priority/basic` works nothing out.
    let is_weighed = settings.priority.multifactor;
    let fraction = |value: f64| format!("{:.6}", if is_weighed { value } else { 0.0 });
    let rates_accounts = settings.priority.fair_share == FairShare::Classic
        && view.has(rules::SSHARE_RATES_ACCOUNTS);
    let list = |minutes: &[(Resource, u64)]| {
        minutes
            .iter()
            .map(|(resource, minutes)| format!("{resource}={minutes}"))
            .join(",")
    };
    match field {
        Field::Account => " ".repeat(indent) + &branch.account.name,
        Field::User => branch.user.map(|own| own.user.clone()).unwrap_or_default(),
        Field::Partition => branch
            .user
            .and_then(|own| own.partition.clone())
            .unwrap_or_default(),
        Field::RawShares if !is_root => shares.to_string(),
        Field::NormShares if is_weighed => fraction(share.norm_shares),
        Field::RawUsage => (share.raw_usage as u64).to_string(),
        Field::NormUsage if !is_root => fraction(standing.norm_usage),
        Field::EffectiveUsage => fraction(standing.effective_usage),
        Field::FairShare if branch.user.is_some() || rates_accounts => fraction(standing.factor),
        Field::LevelFs if !is_root && shares != Shares::Parent => fraction(standing.level_fs),
        Field::GrpTresMins => {
            let budget = &branch.own().limits.of(LimitScope::Group).tres_minutes;
            budget.show(TresOrder::ById(&settings.accounted_tres), |size| {
                size.to_string()
            })
        }
        Field::GrpTresRaw => list(&share.tres_minutes),
        Field::TresRunMins => list(&share.tres_run_minutes),
        Field::Cluster => settings.cluster_name.clone(),
        Field::RawShares
        | Field::NormShares
        | Field::NormUsage
        | Field::FairShare
        | Field::LevelFs => String::new(),
    }
}
