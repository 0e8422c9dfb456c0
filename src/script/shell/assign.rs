//! Assignments to variables, elements and whole arrays.

use std::time::Duration;

use brush_parser::ast::{self, AssignmentName, AssignmentValue};

use super::special::UNHEEDED;
use super::value::Value;
use super::{Flow, Shell};
use crate::script::limits;
use crate::script::syntax::escapes::quote;

/// The inside of `name=(...)`, expanded: each item's subscript if it has one, and its text.
pub(super) type Items = Vec<(Option<String>, String)>;

impl Shell {
    pub(super) async fn run_assignment(&mut self, assignment: &ast::Assignment) -> Flow<()> {
        let word = match &assignment.value {
            AssignmentValue::Scalar(word) => word,
            AssignmentValue::Array(words) => {
                let items = self.expand_items(words).await?;
                return self.assign_items(assignment, items);
            }
        };
        let text = self.expand_value(&word.value).await?;
        let (name, key) = match &assignment.name {
            AssignmentName::VariableName(name) => (name, None),
            AssignmentName::ArrayElementName(name, subscript) => {
                (name, Some(self.expand_key(name, subscript).await?))
            }
        };
        self.trace(|| format!("{}={}", assignment.name, quote(&text)));
        if assignment.append {
            self.append(name, key.as_deref(), text)
        } else {
            self.assign(name, key.as_deref(), text)
        }
    }

    pub(super) async fn expand_items(
        &mut self,
        words: &[(Option<ast::Word>, ast::Word)],
    ) -> Flow<Items> {
        let mut items = Items::new();
        for (subscript, word) in words {
            if let Some(subscript) = subscript {
                let subscript = self.expand_text(&subscript.value).await?;
                items.push((Some(subscript), self.expand_value(&word.value).await?));
                continue;
            }
            if word.value.starts_with('[') && word.value.contains("]+=") {
                self.unsupported("`+=` inside the parentheses of an array");
            }
            for text in self.expand_fields(&word.value).await? {
                items.push((None, text));
            }
        }
        Ok(items)
    }

    pub(super) fn assign_items(&mut self, assignment: &ast::Assignment, items: Items) -> Flow<()> {
        let AssignmentName::VariableName(name) = &assignment.name else {
            let name = &assignment.name;
            return self.abandon(&format!("{name}: cannot assign list to array member"));
        };
        self.check_writable(name)?;
        let is_associative = self.vars.is_associative(name);
        let variable = self.vars.edit(name);
        variable.is_only_declared = false;
        let value = &mut variable.value;
        match value {
            _ if assignment.append => value.make_array(),
            Value::Associative(items) => items.clear(),
            _ => *value = Value::list([]),
        }
        let mut index = value.end();
        for (subscript, text) in items {
            match subscript {
                Some(key) if is_associative => {
                    self.assign(name, Some(&key), text)?;
                    continue;
                }
                Some(expression) => index = self.compute(&expression)?,
                None if is_associative => self.unsupported("an associative array without `[key]=`"),
                None => {}
            }
            self.assign(name, Some(&index.to_string()), text)?;
            index = index.saturating_add(1);
        }
        Ok(())
    }

    /// Replaces a variable by an indexed array.
    pub fn assign_list(&mut self, name: &str, items: Vec<String>) -> Flow<()> {
        self.check_writable(name)?;
        if self.vars.is_associative(name) {
            return self.abandon(&format!("{name}: not an indexed array"));
        }
        self.check_length(items.len())?;
        let variable = self.vars.edit(name);
        variable.is_only_declared = false;
        variable.value = Value::list(items);
        Ok(())
    }

    pub fn check_writable(&self, name: &str) -> Flow<()> {
        if self.vars.is_readonly(name) {
            return self.abandon(&format!("{name}: readonly variable"));
        }
        Ok(())
    }

    fn check_length(&self, length: usize) -> Flow<()> {
        if length > limits::WORDS {
            let limit = limits::WORDS;
            return self.give_up(&format!(
                "an array has grown past the limit of {limit} elements"
            ));
        }
        Ok(())
    }

    fn is_integer(&self, name: &str) -> bool {
        name == "OPTIND" || self.vars.get(name).is_some_and(|variable| variable.integer)
    }

    /// `+=`.
    pub fn append(&mut self, name: &str, key: Option<&str>, text: String) -> Flow<()> {
        let before = self.element(name, key.unwrap_or("0")).unwrap_or_default();
        let text = if self.is_integer(name) {
            let sum = self.compute(&before)?.wrapping_add(self.compute(&text)?);
            sum.to_string()
        } else {
            before + &text
        };
        self.assign(name, key, text)
    }

    /// Sets a variable or one of its elements, as its attributes have it.
    pub fn assign(&mut self, name: &str, key: Option<&str>, mut text: String) -> Flow<()> {
        self.check_writable(name)?;
        if self.is_integer(name) {
            text = self.compute(&text)?.to_string();
        }
        self.bounded(text.len())?;
        match (name, key) {
            (_, Some(key)) => self.assign_element(name, key, text)?,
            ("SECONDS", _) => {
                let seconds = Duration::from_secs(text.parse().unwrap_or(0));
                self.started = self.now().earlier_by(seconds);
            }
            // The numbers stay random, though they are not those of bash.
            ("RANDOM", _) => self.unsupported("the sequence that a seed gives to RANDOM"),
            ("_", _) => {}
            ("UID" | "EUID" | "PPID", _) => {
                return self.abandon(&format!("{name}: readonly variable"));
            }
            _ => {
                if name == "OPTIND" {
                    self.option_letters_read = 0;
                } else if UNHEEDED.contains(&name) && !text.is_empty() {
                    self.unsupported(&format!("setting `{name}`"));
                }
                self.vars.set(name, text);
                if self.options.allexport {
                    self.vars.edit(name).exported = true;
                }
            }
        }
        Ok(())
    }

    fn assign_element(&mut self, name: &str, key: &str, text: String) -> Flow<()> {
        if key.starts_with('-') && self.with_value(name, |value| matches!(value, Value::Text(_))) {
            self.unsupported("a negative subscript of what is not an array");
        }
        let is_associative = self.vars.is_associative(name);
        let value = &mut self.vars.edit(name).value;
        let is_before_start = |index: i64| index < -value.end();
        if key.is_empty() || (!is_associative && key.parse().is_ok_and(is_before_start)) {
            return self.abandon(&format!("{name}[{key}]: bad array subscript"));
        }
        value.set_element(key, text);
        let length = value.len();
        self.check_length(length)
    }
}
