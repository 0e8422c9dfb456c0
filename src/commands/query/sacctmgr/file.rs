//! `sacctmgr dump` and `sacctmgr load`.

use super::super::options::Args;
use super::super::{Context, Outcome};
use super::Opt;
use crate::config::accounts::{AccountChange, Clauses, Wording, abbreviates};

/// What follows the verb. The one word without a key is the cluster of `dump`, or the file of `load`.
#[derive(Default)]
struct Operands<'a> {
    bare: Option<&'a str>,
    file: Option<&'a str>,
    cluster: Option<&'a str>,
}

fn operands<'a>(args: &Args<'_, Opt>, words: &'a [String]) -> Outcome<Operands<'a>> {
    let mut operands = Operands::default();
    for term in Clauses::parse(words).conditions {
        let slot = if term.key.is_empty() && operands.bare.is_none() {
            &mut operands.bare
        } else if abbreviates(term.key, "File", 1) {
            &mut operands.file
        } else if abbreviates(term.key, "Cluster", 3) {
            &mut operands.cluster
        } else {
            return Err(args.not_emulated(&format!("`{}`", term.word)));
        };
        *slot = Some(term.value);
    }
    Ok(operands)
}

pub(super) async fn dump(cx: &Context, args: &Args<'_, Opt>, words: &[String]) -> Outcome {
    let operands = operands(args, words)?;
    let wording = Wording::of(cx.config());
    let cluster = operands
        .cluster
        .or(operands.bare)
        .ok_or(" We need a cluster to dump.")?;
    if !cluster.eq_ignore_ascii_case(wording.cluster) {
        return Err(format!(" Cluster {cluster} doesn't exist.").into());
    }
    let usual = format!("./{cluster}.cfg");
    if operands.file.is_none() {
        cx.print(&format!(" No filename given, using {usual}."));
    }
    let path = operands.file.unwrap_or(&usual);
    let lines = cx.read_database(|records| records.accounts.dump(wording));
    let text = format!(
        "# `sacctmgr load` reads this file, and so does dryrack as a folder's sacctmgr.txt.\n{}\n",
        lines.join("\n")
    );
    if cx.host.write_file(path, text).await.is_err() {
        return Err(format!("Can't open file {path}").into());
    }
    for line in lines {
        cx.error(&format!("sacctmgr: {line}"));
    }
    Ok(())
}

/// The changes that a file asks for. They have been tried on a copy, so that a bad file changes nothing.
pub(super) async fn changes(
    cx: &Context,
    args: &Args<'_, Opt>,
    words: &[String],
) -> Outcome<Vec<AccountChange>> {
    let operands = operands(args, words)?;
    if let Some(word) = operands.file.and(operands.bare) {
        return Err(args.not_emulated(&format!("`{word}`")));
    }
    let path = operands
        .file
        .or(operands.bare)
        .ok_or(" No filename given, specify one with file=''")?;
    let bytes = cx
        .host
        .read_file(path)
        .await
        .map_err(|_| format!(" Unable to read \"{path}\""))?;
    let wording = Wording::of(cx.config());
    let changes = cx.read_database(|records| {
        records
            .accounts
            .changes_to_load(&String::from_utf8_lossy(&bytes))
    });
    changes.map_err(|(line, error)| format!(" line({line}):{}", error.text(wording)).into())
}
