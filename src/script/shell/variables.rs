//! Variables and their scopes. Copies share what neither has changed, so that a fork is cheap.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::value::Value;
use crate::base::Env;

/// Bash follows no more references than this.
const REFERENCES: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub value: Value,
    pub exported: bool,
    pub readonly: bool,
    pub integer: bool,
    /// `declare -a` has made it an array, and nothing has been assigned to it since.
    pub is_only_declared: bool,
    /// `declare -n`: its value is the name of the variable that it stands for.
    pub reference: bool,
}

impl Variable {
    fn from_environment(text: String) -> Self {
        Self {
            value: Value::Text(text),
            exported: true,
            ..Self::default()
        }
    }

    fn in_environment(&self) -> Option<&String> {
        match &self.value {
            Value::Text(text) if self.exported => Some(text),
            _ => None,
        }
    }
}

type Table = BTreeMap<Rc<str>, Rc<Variable>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Function,
    /// The assignments before a command.
    Command,
}

#[derive(Clone)]
struct Scope {
    kind: ScopeKind,
    /// The names that it has taken, and what they held before.
    hidden: Vec<(Rc<str>, Option<Rc<Variable>>)>,
}

impl Scope {
    fn place_of(&self, name: &str) -> Option<usize> {
        self.hidden.iter().position(|(known, _)| **known == *name)
    }
}

#[derive(Clone, Default)]
pub struct Variables {
    table: Rc<Table>,
    scopes: Vec<Scope>,
}

impl From<&Env> for Variables {
    fn from(env: &Env) -> Self {
        let entry = |(name, text): (&String, &String)| {
            let variable = Variable::from_environment(text.clone());
            (name.as_str().into(), Rc::new(variable))
        };
        Self {
            table: Rc::new(env.iter().map(entry).collect()),
            scopes: Vec::new(),
        }
    }
}

impl Variables {
    /// The name that a reference stands for. Any other name stands for itself.
    pub fn target<'a>(&'a self, mut name: &'a str) -> &'a str {
        for _ in 0..REFERENCES {
            let reference = self.table.get(name).filter(|variable| variable.reference);
            match reference.and_then(|variable| variable.value.first()) {
                Some(target) => name = target,
                None => break,
            }
        }
        name
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.get_itself(self.target(name))
    }

    /// The same without following a reference.
    pub fn get_itself(&self, name: &str) -> Option<&Variable> {
        self.table.get(name).map(Rc::as_ref)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.first()
    }

    pub fn is_associative(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|variable| matches!(variable.value, Value::Associative(_)))
    }

    pub fn is_readonly(&self, name: &str) -> bool {
        self.get(name).is_some_and(|variable| variable.readonly)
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
        *self.edit(name) = Variable::from_environment(text);
    }

    pub fn unset(&mut self, name: &str) {
        let name = self.target(name).to_owned();
        self.unset_itself(&name);
    }

    /// Unsetting a caller's local variable uncovers what it hid. The function's own stays local.
    pub fn unset_itself(&mut self, name: &str) {
        let own = self
            .scopes
            .iter()
            .rposition(|scope| scope.kind == ScopeKind::Function);
        let mut scopes = self.scopes.iter().enumerate().rev();
        let owner = scopes.find_map(|(index, scope)| Some((index, scope.place_of(name)?)));
        let uncovered = match owner {
            Some((index, place)) if Some(index) != own => self.scopes[index].hidden.remove(place).1,
            _ => None,
        };
        self.put(name.into(), uncovered);
    }

    fn put(&mut self, name: Rc<str>, variable: Option<Rc<Variable>>) {
        let table = Rc::make_mut(&mut self.table);
        match variable {
            Some(variable) => table.insert(name, variable),
            None => table.remove(&name),
        };
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.table
            .iter()
            .map(|(name, variable)| (&**name, &**variable))
    }

    pub fn env(&self) -> Env {
        let entry = |(name, variable): (&str, &Variable)| {
            Some((name.to_owned(), variable.in_environment()?.clone()))
        };
        self.iter().filter_map(entry).collect()
    }

    /// What a new program starts with.
    pub fn exported(self) -> Self {
        let is_plain = |variable: &Variable| {
            variable.in_environment().is_some() && !variable.readonly && !variable.integer
        };
        let mut table = self.table;
        if !table.values().all(|variable| is_plain(variable)) {
            Rc::make_mut(&mut table).retain(|_, variable| {
                if !is_plain(variable)
                    && let Some(text) = variable.in_environment()
                {
                    *variable = Rc::new(Variable::from_environment(text.clone()));
                }
                is_plain(variable)
            });
        }
        Self {
            table,
            scopes: Vec::new(),
        }
    }

    pub fn enter(&mut self, kind: ScopeKind) {
        self.scopes.push(Scope {
            kind,
            hidden: Vec::new(),
        });
    }

    pub fn leave(&mut self) {
        if let Some(scope) = self.scopes.pop() {
            for (name, variable) in scope.hidden {
                self.put(name, variable);
            }
        }
    }

    pub fn in_function(&self) -> bool {
        self.scopes
            .iter()
            .any(|scope| scope.kind == ScopeKind::Function)
    }

    /// Whether an assignment before a command that is still running has set it.
    pub fn is_temporary(&self, name: &str) -> bool {
        let name = self.target(name);
        self.scopes
            .iter()
            .any(|scope| scope.kind == ScopeKind::Command && scope.place_of(name).is_some())
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.scopes
            .iter()
            .any(|scope| scope.place_of(name).is_some())
    }

    /// Makes a variable belong to the innermost scope of that kind.
    pub fn make_local(&mut self, name: &str, kind: ScopeKind) {
        let Some(scope) = self.scopes.iter_mut().rfind(|scope| scope.kind == kind) else {
            return;
        };
        if scope.place_of(name).is_none() {
            let local = Variable {
                exported: self.table.get(name).is_some_and(|outer| outer.exported),
                ..Variable::default()
            };
            let outer = Rc::make_mut(&mut self.table).insert(name.into(), Rc::new(local));
            scope.hidden.push((name.into(), outer));
        }
    }

    /// Repeats here what turned `before` into `after`.
    pub fn apply_changes(&mut self, before: &Self, after: &Self) {
        if Rc::ptr_eq(&before.table, &after.table) {
            return;
        }
        let table = Rc::make_mut(&mut self.table);
        table.retain(|name, _| after.table.contains_key(name) || !before.table.contains_key(name));
        for (name, variable) in after.table.iter() {
            let old = before.table.get(name);
            if old.is_none_or(|old| !Rc::ptr_eq(old, variable)) {
                table.insert(name.clone(), variable.clone());
            }
        }
    }
}
