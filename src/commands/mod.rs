//! Slurm's commands, as tasks that the engine polls. A timeline, a script and a live shell all run these.

mod context;
pub mod query;
pub mod submit;

use futures_lite::FutureExt;
use futures_lite::future::BoxedLocal;

use crate::release::Rule;
pub use context::{Child, Context, Host, Stream};

const NAMES: [&str; 23] = [
    "sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol",
    "scrontab", "scrun", "sdiag", "seff", "sgather", "sh5util", "sinfo", "sjstat", "sprio",
    "squeue", "sreport", "srun", "sshare", "sstat", "strigger",
];

/// Every name under which Slurm has a command, emulated or not.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    NAMES.into_iter()
}

pub fn is_command(name: &str) -> bool {
    names().any(|known| known == name)
}

/// The rules that stand in the rows of the query commands' tables of options and fields.
pub fn dated_rows() -> impl Iterator<Item = &'static Rule> {
    query::dated_rows()
}

/// Runs one of [`names`] with the arguments after its name, and gives its exit status.
pub fn run(name: &str, args: Vec<String>, mut cx: Context) -> BoxedLocal<u8> {
    if let Some(known) = names().find(|known| *known == name) {
        cx.link = cx.link.named(known);
    }
    let name = name.to_owned();
    async move {
        match name.as_str() {
            "sbatch" => submit::sbatch(&cx, &args).boxed_local().await,
            "srun" => submit::srun(&cx, &args).boxed_local().await,
            "salloc" => submit::salloc(&cx, &args).boxed_local().await,
            _ => match query::run(&cx, &name, &args).boxed_local().await {
                Some(status) => status,
                None => {
                    cx.error(&format!("{name}: not emulated by dryrack"));
                    let remedy = format!("do without it, or in a job script take it to succeed with `--program {name}=0s`");
                    cx.doubt(&format!("`{name}`"), &remedy);
                    1
                }
            },
        }
    }
    .boxed_local()
}
