//! The grammar of `sacctmgr`: a verb, an entity, conditions, and settings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Add,
    Modify,
    Delete,
    Show,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Account,
    Association,
    Cluster,
    Qos,
    Tres,
    User,
    /// One that Slurm has and dryrack does not.
    Other(&'static str),
}

/// The entities that have settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Holder {
    Qos,
    Account,
    User,
}

impl From<Holder> for Entity {
    fn from(holder: Holder) -> Self {
        match holder {
            Holder::Qos => Self::Qos,
            Holder::Account => Self::Account,
            Holder::User => Self::User,
        }
    }
}

/// Whether `word` is at least `least` letters of `name`, in any case.
pub fn abbreviates(word: &str, name: &str, least: usize) -> bool {
    word.len() >= least
        && name
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
}

impl Verb {
    pub fn parse(word: &str) -> Option<Self> {
        let verbs = [
            ("add", 3, Self::Add),
            ("create", 3, Self::Add),
            ("modify", 1, Self::Modify),
            ("update", 1, Self::Modify),
            ("delete", 3, Self::Delete),
            ("remove", 3, Self::Delete),
            ("show", 3, Self::Show),
            ("list", 3, Self::Show),
        ];
        verbs
            .into_iter()
            .find(|(name, least, _)| abbreviates(word, name, *least))
            .map(|(.., verb)| verb)
    }
}

impl Entity {
    pub fn parse(word: &str) -> Option<Self> {
        let emulated = [
            ("accounts", 2, Self::Account),
            ("acct", 4, Self::Account),
            ("associations", 2, Self::Association),
            ("clusters", 2, Self::Cluster),
            ("qos", 1, Self::Qos),
            ("tres", 3, Self::Tres),
            ("users", 1, Self::User),
        ];
        let others = "configuration coordinator events federation instances job problems reservations resource \
                      runawayjobs stats transactions wckeys";
        let mut all = emulated
            .into_iter()
            .chain(others.split(' ').map(|name| (name, 3, Self::Other(name))));
        all.find(|(name, least, _)| abbreviates(word, name, *least))
            .map(|(.., entity)| entity)
    }
}

/// `key=value`, `key+=value` or `key-=value`. A bare word is a value with an empty key.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    pub word: &'a str,
    pub key: &'a str,
    pub operator: Option<char>,
    pub value: &'a str,
}

impl<'a> Term<'a> {
    fn parse(word: &'a str) -> Self {
        let (key, value) = word.split_once('=').unwrap_or(("", word));
        let operator = key.chars().last().filter(|last| matches!(last, '+' | '-'));
        Self {
            word,
            key: key.trim_end_matches(['+', '-']),
            operator,
            value: value.trim_matches(['"', '\'']),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> + use<'a> {
        self.value
            .split(',')
            .filter(|name| !name.is_empty())
            .map(str::to_lowercase)
    }

    /// The kind of thing that it names, in a command about `subject`.
    pub fn entity(&self, subject: Entity) -> Option<Entity> {
        if self.key.is_empty() || abbreviates(self.key, "names", 1) {
            return Some(subject);
        }
        let names = |entity: &Entity| match entity {
            Entity::Qos => subject == Entity::Qos,
            other => matches!(other, Entity::Account | Entity::Cluster | Entity::User),
        };
        Entity::parse(self.key).filter(names)
    }
}

/// What follows the entity.
#[derive(Debug, Default)]
pub struct Clauses<'a> {
    pub conditions: Vec<Term<'a>>,
    /// What follows `set`.
    pub settings: Vec<Term<'a>>,
}

impl<'a> Clauses<'a> {
    pub fn parse(words: &'a [String]) -> Self {
        let mut clauses = Self::default();
        let mut list = &mut clauses.conditions;
        for word in words {
            match word.to_ascii_lowercase().as_str() {
                "where" => list = &mut clauses.conditions,
                "set" => list = &mut clauses.settings,
                _ => list.push(Term::parse(word)),
            }
        }
        clauses
    }

    /// The names of one kind among the conditions.
    pub fn names(&self, kind: Entity, subject: Entity) -> Vec<String> {
        self.conditions
            .iter()
            .filter(|term| term.entity(subject) == Some(kind))
            .flat_map(Term::names)
            .collect()
    }

    /// Whether the conditions let through the `kind` called `name`.
    pub fn admit(&self, kind: Entity, subject: Entity, name: &str) -> bool {
        let names = self.names(kind, subject);
        names.is_empty() || names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name))
    }
}
