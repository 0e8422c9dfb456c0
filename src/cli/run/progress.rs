//! What a long run shows on a terminal, and how it hears of Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::base::span::Span;
use crate::scenario::Runner;

const REDRAW: Duration = Duration::from_millis(100);

pub struct Progress {
    /// It draws nothing unless standard error is a terminal.
    bar: ProgressBar,
    drawn: Instant,
    interrupted: Arc<AtomicBool>,
}

impl Progress {
    /// From now on, Ctrl-C asks the run to stop. A second one does no more, since `timeout` sends its signal twice.
    pub fn new(jobs: Option<u64>) -> Self {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without a handler, the signal still ends the process.
            let _ = flag::register(signal, interrupted.clone());
        }
        let (bar, template) = match jobs {
            Some(jobs) => (
                ProgressBar::new(jobs),
                "{wide_bar} {human_pos}/{human_len} jobs, {msg}",
            ),
            None => (
                ProgressBar::no_length(),
                "{spinner} {human_pos} jobs ended, {msg}",
            ),
        };
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        Self {
            bar,
            drawn: Instant::now(),
            interrupted,
        }
    }

    /// False once the run is to stop.
    pub fn update(&mut self, runner: &Runner) -> bool {
        if self.drawn.elapsed() >= REDRAW {
            self.drawn = Instant::now();
            let (submitted, running, ended) = runner.watch.progress();
            let waiting = HumanCount(submitted.saturating_sub(running + ended));
            let now = Span::from_secs(runner.engine.now().secs() as u64);
            // Arrays make more jobs than there are submissions.
            if let Some(length) = self.bar.length() {
                self.bar.set_length(length.max(submitted));
            }
            self.bar.set_position(ended);
            self.bar.set_message(format!(
                "{} running, {waiting} waiting, at {now}",
                HumanCount(running)
            ));
        }
        !self.interrupted.load(Ordering::Relaxed)
    }

    pub fn clear(self) {
        self.bar.finish_and_clear();
    }
}
