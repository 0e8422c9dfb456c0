//! The layout of `scontrol show`: records of `Key=value` lines.

use super::super::{Outcome, Stop};

/// The records of one `show`.
pub struct Page {
    pub is_one_line: bool,
    pub has_details: bool,
    pub shows_hidden: bool,
    pub has_future_nodes: bool,
    pub text: String,
}

/// The lines of one record.
pub type Record = Vec<String>;

impl Page {
    pub fn add(&mut self, record: Record) {
        let (between, after) = if self.is_one_line {
            (" ", "\n")
        } else {
            ("\n   ", "\n\n")
        };
        self.text += &record.join(between);
        self.text += after;
    }

    /// Slurm says this on standard output, and fails.
    pub fn not_found(&mut self, what: &str) -> Outcome {
        self.text += &format!("{what} not found\n");
        Err(Stop::silently(1))
    }

    /// Ends a page that may have no records. That is an error if one was asked for by `name`.
    pub fn finish(&mut self, kind: &str, name: Option<&str>) -> Outcome {
        if !self.text.is_empty() {
            return Ok(());
        }
        if let Some(name) = name {
            return self.not_found(&format!("{kind} {name}"));
        }
        self.text = format!("No {}s in the system\n", kind.to_lowercase());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(is_one_line: bool) -> Page {
        Page {
            is_one_line,
            has_details: false,
            has_future_nodes: false,
            shows_hidden: false,
            text: String::new(),
        }
    }

    #[test]
    fn a_record_is_indented_or_on_one_line() {
        for (is_one_line, wanted) in [(false, "A=1\n   B=2\n\n"), (true, "A=1 B=2\n")] {
            let mut page = page(is_one_line);
            page.add(vec!["A=1".into(), "B=2".into()]);
            assert_eq!(page.text, wanted);
        }
    }

    #[test]
    fn an_empty_page_fails_only_for_a_name() {
        let mut all = page(false);
        assert!(all.finish("Job step", None).is_ok());
        assert_eq!(all.text, "No job steps in the system\n");
        let mut named = page(false);
        assert!(named.finish("Partition", Some("gpu")).is_err());
        assert_eq!(named.text, "Partition gpu not found\n");
    }
}
