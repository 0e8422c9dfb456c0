//! Variables and their scopes. Copies share what neither has changed, so that a fork is cheap.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::base::Env;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Unset,
    Text(String),
    Indexed(BTreeMap<i64, String>),
    Associative(IndexMap<String, String>),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = String>) -> Self {
        Self::Indexed((0..).zip(items).collect())
    }

    /// What `$name` gives.
    pub fn first(&self) -> Option<&str> {
        match self {
            Self::Unset => None,
            Self::Text(text) => Some(text),
            Self::Indexed(items) => items.get(&0).map(String::as_str),
            Self::Associative(items) => items.get("0").map(String::as_str),
        }
    }

    /// The key of an indexed array is a number, which counts from the end if it is negative.
    pub fn element(&self, key: &str) -> Option<&str> {
        match self {
            Self::Associative(items) => items.get(key).map(String::as_str),
            Self::Indexed(items) => items.get(&position(items, key)).map(String::as_str),
            _ => self.first().filter(|_| ["0", "-1"].contains(&key)),
        }
    }

    pub fn set_element(&mut self, key: &str, text: String) {
        self.make_array();
        match self {
            Self::Associative(items) => drop(items.insert(key.to_owned(), text)),
            Self::Indexed(items) => drop(items.insert(position(items, key), text)),
            _ => {}
        }
    }

    pub fn remove_element(&mut self, key: &str) {
        match self {
            Self::Associative(items) => drop(items.shift_remove(key)),
            Self::Indexed(items) => drop(items.remove(&position(items, key))),
            _ => *self = Self::Unset,
        }
    }

    pub fn make_array(&mut self) {
        if matches!(self, Self::Unset | Self::Text(_)) {
            *self = Self::list(self.first().map(str::to_owned));
        }
    }

    /// The index after the last.
    pub fn end(&self) -> i64 {
        match self {
            Self::Indexed(items) => position(items, "-1").saturating_add(1),
            _ => self.first().is_some().into(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Indexed(items) => items.len(),
            Self::Associative(items) => items.len(),
            _ => self.first().is_some().into(),
        }
    }

    pub fn entries(&self) -> Vec<(String, String)> {
        match self {
            Self::Indexed(items) => items
                .iter()
                .map(|(index, text)| (index.to_string(), text.clone()))
                .collect(),
            Self::Associative(items) => items.clone().into_iter().collect(),
            _ => self
                .first()
                .map(|text| ("0".to_owned(), text.to_owned()))
                .into_iter()
                .collect(),
        }
    }
}

fn position(items: &BTreeMap<i64, String>, key: &str) -> i64 {
    match key.parse().unwrap_or(0) {
        back @ ..0 => items
            .last_key_value()
            .map_or(0, |(last, _)| last.saturating_add(1))
            .saturating_add(back),
        index => index,
    }
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub value: Value,
    pub exported: bool,
    pub readonly: bool,
    pub integer: bool,
    /// `declare -n`: its value is the name of the variable that it stands for.
    pub reference: bool,
}

type Table = BTreeMap<Rc<str>, Rc<Variable>>;

/// What the variables of a function call, or the assignments before a command, have hidden.
#[derive(Clone, Default)]
struct Scope {
    is_function: bool,
    hidden: Vec<(Rc<str>, Option<Rc<Variable>>)>,
}

#[derive(Clone, Default)]
pub struct Variables {
    table: Rc<Table>,
    scopes: Vec<Scope>,
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl From<&Env> for Variables {
    fn from(env: &Env) -> Self {
        let variable = |text: &String| Variable {
            value: Value::Text(text.clone()),
            exported: true,
            ..Variable::default()
        };
        let table = env
            .iter()
            .map(|(name, text)| (name.as_str().into(), Rc::new(variable(text))))
            .collect();
        Self {
            table: Rc::new(table),
            scopes: Vec::new(),
        }
    }
}

impl Variables {
    fn target<'a>(&'a self, name: &'a str) -> &'a str {
        self.table
            .get(name)
            .filter(|variable| variable.reference)
            .and_then(|known| known.value.first())
            .unwrap_or(name)
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.table.get(self.target(name)).map(Rc::as_ref)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.first()
    }

    pub fn edit(&mut self, name: &str) -> &mut Variable {
        let name = self.target(name).into();
        Rc::make_mut(Rc::make_mut(&mut self.table).entry(name).or_default())
    }

    pub fn set(&mut self, name: &str, text: String) {
        match &mut self.edit(name).value {
            array @ (Value::Indexed(_) | Value::Associative(_)) => array.set_element("0", text),
            value => *value = Value::Text(text),
        }
    }

    pub fn export(&mut self, name: &str, text: String) {
        *self.edit(name) = Variable {
            value: Value::Text(text),
            exported: true,
            ..Variable::default()
        };
    }

    pub fn unset(&mut self, name: &str) {
        let name = self.target(name).to_owned();
        Rc::make_mut(&mut self.table).remove(name.as_str());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.table
            .iter()
            .map(|(name, variable)| (&**name, &**variable))
    }

    pub fn env(&self) -> Env {
        let entry = |(name, variable): (&str, &Variable)| match &variable.value {
            Value::Text(text) if variable.exported => Some((name.to_owned(), text.clone())),
            _ => None,
        };
        self.iter().filter_map(entry).collect()
    }

    /// What a new program starts with.
    pub fn exported(self) -> Self {
        let is_kept =
            |variable: &Rc<Variable>| variable.exported && matches!(variable.value, Value::Text(_));
        let mut table = self.table;
        if !table.values().all(is_kept) {
            table = Rc::new(
                table
                    .iter()
                    .filter(|entry| is_kept(entry.1))
                    .map(|(n, v)| (n.clone(), v.clone()))
                    .collect(),
            );
        }
        Self {
            table,
            scopes: Vec::new(),
        }
    }

    pub fn enter(&mut self, is_function: bool) {
        self.scopes.push(Scope {
            is_function,
            hidden: Vec::new(),
        });
    }

    pub fn leave(&mut self) {
        for (name, hidden) in self.scopes.pop().unwrap_or_default().hidden {
            match hidden {
                Some(variable) => Rc::make_mut(&mut self.table).insert(name, variable),
                None => Rc::make_mut(&mut self.table).remove(&name),
            };
        }
    }

    pub fn in_function(&self) -> bool {
        self.scopes.iter().any(|scope| scope.is_function)
    }

    /// Makes a variable belong to the innermost scope of that kind.
    pub fn make_local(&mut self, name: &str, to_function: bool) {
        let Some(scope) = self
            .scopes
            .iter_mut()
            .rfind(|scope| scope.is_function == to_function)
        else {
            return;
        };
        if scope.hidden.iter().all(|(known, _)| **known != *name) {
            let exported = self
                .table
                .get(name)
                .is_some_and(|variable| variable.exported);
            let local = Rc::new(Variable {
                exported,
                ..Variable::default()
            });
            scope.hidden.push((
                name.into(),
                Rc::make_mut(&mut self.table).insert(name.into(), local),
            ));
        }
    }

    /// Repeats here what turned `before` into `after`.
    pub fn apply_changes(&mut self, before: &Self, after: &Self) {
        if Rc::ptr_eq(&before.table, &after.table) {
            return;
        }
        let table = Rc::make_mut(&mut self.table);
        table.retain(|name, _| after.table.contains_key(name) || !before.table.contains_key(name));
        let is_new = |name: &str, variable| {
            before
                .table
                .get(name)
                .is_none_or(|old| !Rc::ptr_eq(old, variable))
        };
        table.extend(
            after
                .table
                .iter()
                .filter(|entry| is_new(entry.0, entry.1))
                .map(|(n, v)| (n.clone(), v.clone())),
        );
    }
}
