//! `sacctmgr`. What it changes is in `config::accounts`.

mod columns;
mod dialogue;
mod file;
mod show;

use super::options::{Args, options};
use super::table::TableOptions;
use super::{Context, Outcome, write};
use crate::config::accounts::{
    AccountChange, AccountError, Applied, Holder, Verb, Wording, abbreviates,
};
use crate::protocol::{Admin, Request};
use crate::release::rules;

options! {
    "sacctmgr";
    Associations => short('s', "associations")
        .does("show the associations of users and accounts too"),
    Help => short('h', "help").prints_help(),
    Immediate => short('i', "immediate").does("commit changes without asking"),
    Json => long("json").may_take("PARSER").not_emulated(),
    NoHeader => short('n', "noheader").does("no heading"),
    OneLiner => short('o', "oneliner").does("accepted"),
    Parsable => short('p', "parsable").does("columns end in |"),
    Parsable2 => short('P', "parsable2").does("columns are separated by |"),
    Quiet => short('Q', "quiet").does("print nothing but errors and tables"),
    ReadOnly => short('r', "readonly").does("change nothing"),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

impl TableOptions for Opt {
    const PARSABLE: Self = Self::Parsable;
    const PARSABLE2: Self = Self::Parsable2;
    const NO_HEADER: Self = Self::NoHeader;
}

const VERBS_NOT_EMULATED: [&str; 6] = [
    "archive",
    "clear",
    "ping",
    "reconfigure",
    "rollup",
    "shutdown",
];

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let args = Args::<Opt>::parse(cx, words)?;
    let words: Vec<String> = args.operands.iter().map(|&word| word.into()).collect();
    let Some((first, rest)) = words.split_first() else {
        return Err(args.not_emulated("the interactive mode"));
    };
    match Verb::parse(first) {
        Some(Verb::Show) => show::run(cx, &args, rest),
        None if abbreviates(first, "dump", 3) => file::dump(cx, &args, rest).await,
        None if abbreviates(first, "load", 2) => load(cx, &args, rest).await,
        None if abbreviates(first, "version", 4) => {
            cx.print(&format!("slurm {}", cx.config().release));
            Ok(())
        }
        None if VERBS_NOT_EMULATED
            .iter()
            .any(|verb| abbreviates(first, verb, 3)) =>
        {
            Err(args.not_emulated(&format!("`{first}`")))
        }
        _ => change(cx, &args, &words).await,
    }
}

/// Shows what a change would do, and has the controller make it unless the user declines.
async fn change(cx: &Context, args: &Args<'_, Opt>, words: &[String]) -> Outcome {
    check_writable(args)?;
    let wording = Wording::of(cx.config());
    let refuse = |error: AccountError| match error {
        AccountError::NotEmulated(what) => args.not_emulated(&what),
        error => error.text(wording).into(),
    };
    let change = AccountChange::parse(words).map_err(refuse)?;
    let after = cx.read_database(|records| records.accounts_after(&cx.user, &change));
    if matches!(
        after,
        Err(AccountError::NotPrivileged(Verb::Modify, Holder::User))
    ) {
        if cx.link.has(rules::IDLE_MODIFY_IS_QUIET) {
            cx.print(" Modified user associations...\n  Nothing modified");
        } else if !cx.link.has(rules::IDLE_MODIFY_IS_AN_ERROR) {
            cx.print(" Nothing modified");
        }
    }
    let (after, applied) = after.map_err(refuse)?;
    if let Applied::ResetUsage(..) = applied {
        if !args.has(Opt::Quiet) {
            cx.print(&format!(
                "No cluster specified, resetting on local cluster {}",
                wording.cluster
            ));
        }
        return commit(cx, change).await;
    }
    if !args.has(Opt::Quiet) {
        for line in dialogue::lines(&change, &applied, &after, wording) {
            cx.print(&line);
        }
    }
    if !args.has(Opt::Immediate) && !is_confirmed(cx).await {
        cx.print(" Changes Discarded");
        return Ok(());
    }
    commit(cx, change).await
}

async fn load(cx: &Context, args: &Args<'_, Opt>, words: &[String]) -> Outcome {
    check_writable(args)?;
    let changes = file::changes(cx, args, words).await?;
    cx.print(&format!(
        "For cluster {}",
        cx.config().settings.cluster_name
    ));
    if !args.has(Opt::Immediate) && !is_confirmed(cx).await {
        cx.print(" Changes Discarded");
        return Ok(());
    }
    for change in changes {
        commit(cx, change).await?;
    }
    Ok(())
}

fn check_writable(args: &Args<'_, Opt>) -> Outcome {
    if args.has(Opt::ReadOnly) {
        return Err("Can't run this command in readonly mode.".into());
    }
    Ok(())
}

async fn commit(cx: &Context, change: AccountChange) -> Outcome {
    let notices = change.notices();
    let request = Request::Admin(cx.user.clone(), Box::new(Admin::Accounts(change)));
    cx.ask(request).await.map_err(|error| error.to_string())?;
    for notice in notices {
        cx.error(&format!("sacctmgr: warning: {notice}"));
    }
    Ok(())
}

async fn is_confirmed(cx: &Context) -> bool {
    write(
        cx,
        "Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ",
    );
    let answer = cx.host.read_stdin().await.unwrap_or_default();
    cx.print("");
    matches!(answer.first(), Some(b'y' | b'Y'))
}
