//! The scripts and scenarios that `diff` finds in a folder.

use std::path::{Path, PathBuf};

use crate::base::{InputError, text};

/// A larger file is neither a script nor a scenario.
const LARGEST: u64 = 1 << 20;

/// A file itself, or the scenarios and job scripts in and below a folder.
pub fn inputs_at(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut folders = vec![path.to_owned()];
    let mut inputs = Vec::new();
    while let Some(folder) = folders.pop() {
        let entries = folder
            .read_dir()
            .map_err(|error| InputError::new(format!("cannot read: {error}")).in_file(&folder))?;
        for entry in entries.flatten() {
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with('.') {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else if path.is_file() && is_input(&path) {
                inputs.push(path);
            }
        }
    }
    if inputs.is_empty() {
        return Err(InputError::new("this folder has no job scripts or scenarios").in_file(path));
    }
    inputs.sort();
    Ok(inputs)
}

/// A folder also holds helper scripts, and YAML that is meant for other programs.
fn is_input(path: &Path) -> bool {
    let text = text::read(path, LARGEST).unwrap_or_default();
    let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => has_line("timeline:") || has_line("workload:"),
        Some("sbatch" | "slurm") => true,
        _ => {
            text.starts_with("#!")
                && (has_line("#SBATCH") || text.contains("srun ") || text.contains("mpirun "))
        }
    }
}
