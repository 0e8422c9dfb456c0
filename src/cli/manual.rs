//! What the program can say about itself: completions, man pages and the schema of scenarios.

use std::path::PathBuf;

use super::common::{Outcome, print, print_json};
use crate::base::InputError;
use crate::report::file::Guard;
use crate::scenario;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each subcommand into a folder
    Man {
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Print the JSON Schema of scenarios
    Schema,
}

pub fn run(command: Command, json: bool, mut program: clap::Command) -> Outcome {
    let show = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes);
        if json {
            print_json(&serde_json::json!({ "text": text }))
        } else {
            print(text)
        }
    };
    match command {
        Command::Schema => print(scenario::schema())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut program, "dryrack", &mut script);
            show(script)?;
        }
        Command::Man { folder: None } => show(page(program)?)?,
        Command::Man {
            folder: Some(folder),
        } => {
            std::fs::create_dir_all(&folder).map_err(|error| {
                InputError::new(format!("cannot make: {error}")).in_file(&folder)
            })?;
            program = program.disable_help_subcommand(true);
            program.build();
            let mut guard = Guard::default();
            let mut files = Vec::new();
            for command in program
                .get_subcommands()
                .filter(|command| !command.is_hide_set())
                .chain([&program])
            {
                let name = command.get_display_name().unwrap_or(command.get_name());
                let file = folder.join(format!("{name}.1"));
                guard.create(&file)?.write_whole(page(command.clone())?)?;
                files.push(file);
            }
            if json {
                print_json(&serde_json::json!({ "files": files }))?;
            }
        }
    }
    Ok(0)
}

fn page(command: clap::Command) -> Result<Vec<u8>, InputError> {
    let mut roff = Vec::new();
    clap_mangen::Man::new(command)
        .render(&mut roff)
        .map_err(|error| InputError::new(error.to_string()))?;
    Ok(roff)
}
