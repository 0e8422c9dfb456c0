//! `sleep`, and the intervals that it shares with `timeout`.

use std::time::Duration;

use super::Ran;
use crate::script::process::Process;
use crate::script::shell::Shell;

/// As `sleep` and `timeout` read it. Past a century it is `Duration::MAX`, which never ends.
pub fn interval(text: &str) -> Option<Duration> {
    let unit = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)]
        .into_iter()
        .find(|(unit, _)| text.ends_with(*unit));
    let seconds = text[..text.len() - usize::from(unit.is_some())]
        .parse::<f64>()
        .ok()?
        * unit.map_or(1.0, |unit| unit.1);
    let micros = |seconds: f64| Duration::from_micros((seconds * 1e6).round() as u64);
    (seconds >= 0.0).then(|| {
        if seconds > 3.2e9 {
            Duration::MAX
        } else {
            micros(seconds)
        }
    })
}

/// How long `sleep` takes with these arguments, if they are valid.
pub fn total(args: &[String]) -> Option<Duration> {
    if args.is_empty() {
        return None;
    }
    args.iter().try_fold(Duration::ZERO, |sum, text| {
        Some(sum.saturating_add(interval(text)?))
    })
}

/// Unlike work, a sleep goes on while the process is stopped.
pub async fn pause(process: &Process, duration: Duration) {
    match duration {
        Duration::MAX => std::future::pending().await,
        Duration::ZERO => {}
        duration => process.link.sleep(duration).await,
    }
}

pub async fn sleep(shell: &mut Shell, args: &[String]) -> Ran {
    if let Some(duration) = total(args) {
        pause(&shell.process, duration).await;
        return Ok(0);
    }
    match args.iter().find(|text| interval(text).is_none()) {
        Some(text) => shell.error(&format!("sleep: invalid time interval '{text}'")),
        None => shell.error("sleep: missing operand"),
    }
    Ok(1)
}
