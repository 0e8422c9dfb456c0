//! `$name`, and all the forms of `${name...}`.

use super::expand::Tildes;
use super::fields::{Kind, Piece, joined};
use super::value::Value;
use super::{Flow, Jump, Shell};
use crate::script::syntax::escapes::{ansi_c_quoted, single_quoted};
use crate::script::syntax::is_name;
use crate::script::syntax::parameter::{
    Fallback, Missing, Operation, Parameter, Reach, Spread, Target, Transform,
};
use crate::script::syntax::word::Quoting;

/// What a parameter holds.
enum Held {
    Nothing,
    One(String),
    Many(Vec<String>, Spread),
}

impl Held {
    fn is(&self, missing: Missing) -> bool {
        let or_empty = missing == Missing::UnsetOrEmpty;
        match self {
            Self::Nothing => true,
            Self::One(text) => or_empty && text.is_empty(),
            Self::Many(items, _) => items.is_empty() || (or_empty && items == &[""]),
        }
    }

    fn map(self, change: impl Fn(&str) -> Flow<String>) -> Flow<Self> {
        Ok(match self {
            Self::Nothing => Self::Nothing,
            Self::One(text) => Self::One(change(&text)?),
            Self::Many(items, spread) => {
                let items = items.iter().map(|item| change(item));
                Self::Many(items.collect::<Flow<_>>()?, spread)
            }
        })
    }
}

impl Shell {
    /// `kind` is `Quoted` or `Loose`.
    pub(super) async fn expand_parameter(
        &mut self,
        parameter: &Parameter,
        kind: Kind,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let indirect;
        let mut target = &parameter.target;
        if parameter.is_indirect {
            if let Some(variable) = self.vars.get_itself(&target.name)
                && variable.reference
            {
                out.push(Piece::new(kind, self.vars.target(&target.name)));
                return Ok(());
            }
            indirect = Box::pin(self.named_by(target)).await?;
            target = &indirect;
        }
        let held = match &parameter.operation {
            Operation::Value => self.require(target).await?,
            Operation::Fallback(fallback, missing, word) => {
                // Bash reads such an escape first, and then takes its result for part of the syntax.
                let has_quote = ["\\'", "\\\"", "\\\\", "\\0"]
                    .iter()
                    .any(|escape| word.contains(escape));
                if kind == Kind::Quoted && word.contains("$'") && has_quote {
                    self.unsupported("an escaped quote in a `$'...'` inside `\"${...}\"`");
                }
                let held = self.fetch(target).await?;
                if held.is(*missing) != (*fallback == Fallback::Alternative) {
                    return Box::pin(self.fall_back(target, *fallback, word, kind, out)).await;
                }
                held
            }
            operation => Box::pin(self.derive(target, operation)).await?,
        };
        self.push_held(held, kind, out);
        Ok(())
    }

    fn push_held(&self, held: Held, kind: Kind, out: &mut Vec<Piece>) {
        let (items, spread) = match held {
            Held::Nothing => return out.push(Piece::new(kind, "")),
            Held::One(text) => return out.push(Piece::new(kind, text)),
            Held::Many(items, spread) => (items, spread),
        };
        let joint: String = match spread {
            Spread::Apart => " ".into(),
            Spread::Joined => self.separators().chars().take(1).collect(),
        };
        let gap = match (kind, spread) {
            (Kind::Quoted, Spread::Joined) => {
                return out.push(Piece::new(kind, items.join(&joint)));
            }
            (Kind::Quoted, Spread::Apart) => Kind::Gap,
            _ => Kind::LooseGap,
        };
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                out.push(Piece::new(gap, &joint));
            }
            out.push(Piece::new(kind, item));
        }
    }

    /// What `${!target}` stands for.
    async fn named_by(&mut self, target: &Target) -> Flow<Target> {
        let name = &target.name;
        match self.fetch(target).await? {
            Held::One(text) => match Target::parse(&text) {
                Some(named) => Ok(named),
                None => self.abandon(&format!("{text}: invalid variable name")),
            },
            Held::Nothing if is_name(name) && self.vars.get(name).is_none() => {
                self.assume_unset(name);
                self.abandon(&format!("{name}: invalid indirect expansion"))
            }
            _ => {
                self.unsupported(&format!("`${{!{name}}}` with no single name in it"));
                Ok(target.clone())
            }
        }
    }

    /// Uses the word of `${name:-word}` or one of its relatives.
    async fn fall_back(
        &mut self,
        target: &Target,
        fallback: Fallback,
        word: &str,
        kind: Kind,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let quoting = match kind {
            Kind::Quoted => Quoting::Operand,
            _ => Quoting::Unquoted,
        };
        let mut pieces = vec![Piece::new(kind, "")];
        self.expand_into(word, quoting, Tildes::AtStart, &mut pieces)
            .await?;
        match fallback {
            Fallback::Use | Fallback::Alternative => {
                for mut piece in pieces {
                    if piece.kind == Kind::Bare {
                        piece.kind = Kind::Loose;
                    }
                    out.push(piece);
                }
            }
            Fallback::Assign if !is_name(&target.name) || target.spread().is_some() => {
                return self.abandon(&format!("${}: cannot assign in this way", target.name));
            }
            Fallback::Assign => {
                let key = self.key_of(target).await?;
                self.assign(&target.name, key.as_deref(), joined(pieces))?;
                let text = self.element(&target.name, key.as_deref().unwrap_or("0"));
                out.push(Piece::new(kind, text.unwrap_or_default()));
            }
            Fallback::Fail => {
                if is_name(&target.name) {
                    self.assume_unset(&target.name);
                }
                return match word {
                    "" => self.fail_on(target, "parameter null or not set"),
                    _ => self.fail_on(target, &joined(pieces)),
                };
            }
        }
        Ok(())
    }

    /// The forms that work something out from a value.
    async fn derive(&mut self, target: &Target, operation: &Operation) -> Flow<Held> {
        let name = &target.name;
        match operation {
            Operation::Names(spread) => {
                let set = self.vars.iter().filter(|(known, variable)| {
                    known.starts_with(name) && !matches!(variable.value, Value::Unset)
                });
                let names = set.map(|(known, _)| known.to_owned());
                return Ok(Held::Many(names.collect(), *spread));
            }
            Operation::Keys => {
                let keys = self.entries(name).into_iter().map(|(key, _)| key);
                let spread = target.spread().unwrap_or(Spread::Apart);
                return Ok(Held::Many(keys.collect(), spread));
            }
            Operation::Length if target.subscript.is_some() => {
                return self.array_length(target).await;
            }
            _ => {}
        }
        let held = self.require(target).await?;
        match (operation, held) {
            (Operation::Length, Held::Nothing) => Ok(Held::One("0".into())),
            (Operation::Length, Held::Many(items, _)) => Ok(Held::One(items.len().to_string())),
            (Operation::Length, Held::One(text)) => {
                self.check_characters(&text);
                Ok(Held::One(text.chars().count().to_string()))
            }
            (_, Held::Nothing) => Ok(Held::Nothing),
            (Operation::Trim(trim, pattern), held) => {
                let pattern = self.expand_pattern(pattern, self.extglob()).await?;
                held.map(|text| {
                    let affix = self.matched(self.find_affix(&pattern, text, *trim));
                    let mut text = text.to_owned();
                    text.replace_range(affix.unwrap_or_default(), "");
                    Ok(text)
                })
            }
            (Operation::Replace(reach, pattern, word), held) => {
                self.replace(held, *reach, pattern, word).await
            }
            (Operation::Slice(offset, length), held) => {
                let offset = self.calculate(offset).await?;
                let length = match length {
                    Some(length) => Some(self.calculate(length).await?),
                    None => None,
                };
                self.slice(target, held, offset, length)
            }
            (Operation::Transform(transform), held) => {
                held.map(|text| Ok(self.transform(*transform, text)))
            }
            (_, held) => {
                self.unsupported(&format!("this form of `${{{name}...}}`"));
                Ok(held)
            }
        }
    }

    /// `${#name[@]}`, or the length of one element. `set -u` minds only an array that was never assigned.
    async fn array_length(&mut self, target: &Target) -> Flow<Held> {
        let name = &target.name;
        let count = self.with_value(name, Value::len);
        let is_array = |value: &Value| !matches!(value, Value::Unset | Value::Text(_));
        let is_only_declared = count == 0
            && self
                .vars
                .get(name)
                .is_some_and(|known| known.is_only_declared);
        if self.options.nounset && (is_only_declared || !self.with_value(name, is_array)) {
            self.doubt(
                &format!(
                    "`set -u` may refuse the length of `{name}`, which is not an assigned array"
                ),
                &format!("assign it first, as with `{name}=()`"),
            );
        }
        if target.spread().is_some() {
            return Ok(Held::One(count.to_string()));
        }
        let key = self.key_of(target).await?.unwrap_or_default();
        let text = self.element(name, &key).unwrap_or_default();
        self.check_characters(&text);
        Ok(Held::One(text.chars().count().to_string()))
    }

    async fn replace(&mut self, held: Held, reach: Reach, pattern: &str, word: &str) -> Flow<Held> {
        let pattern = self.expand_pattern(pattern, self.extglob()).await?;
        let pieces = self.expand_word(word, Tildes::AtStart).await?;
        let is_special = |piece: &Piece| {
            piece.kind != Kind::Quoted && (piece.text.contains('&') || piece.text.contains("\\\\"))
        };
        if pieces.iter().any(is_special) {
            self.doubt(
                "`&` or `\\\\` in the replacement of a `${.../...}` changed its meaning in bash 5.2",
                "put the replacement in quotes",
            );
        }
        let replacement = joined(pieces);
        held.map(|text| {
            let mut done = String::new();
            let mut copied = 0;
            for found in self.matched(self.find_replaced(&pattern, text, reach)) {
                done.extend([&text[copied..found.start], &replacement]);
                copied = found.end;
                self.bounded(done.len())?;
            }
            Ok(done + &text[copied..])
        })
    }

    /// A negative offset counts from the end, and so does a negative length of text.
    fn slice(&self, target: &Target, held: Held, offset: i64, length: Option<i64>) -> Flow<Held> {
        let name = &target.name;
        let is_scalar = |value: &Value| matches!(value, Value::Text(_));
        let (items, spread): (Vec<(i64, String)>, _) = match held {
            Held::Nothing => return Ok(Held::Nothing),
            Held::One(text) => {
                self.check_characters(&text);
                ((0..).zip(text.chars().map(String::from)).collect(), None)
            }
            Held::Many(items, spread) if target.subscript.is_none() => {
                let all = [self.name.to_string()].into_iter().chain(items);
                ((0..).zip(all).collect(), Some(spread))
            }
            Held::Many(_, spread) => {
                if self.vars.is_associative(name) || self.with_value(name, is_scalar) {
                    self.unsupported("a slice of what is not an indexed array");
                }
                let entries = self.entries(name).into_iter();
                let indexed = entries.map(|(key, text)| (key.parse().unwrap_or(0), text));
                (indexed.collect(), Some(spread))
            }
        };
        let end = items.last().map_or(0, |(last, _)| last.saturating_add(1));
        let start = if offset < 0 {
            end.saturating_add(offset)
        } else {
            offset
        };
        let last_start = end - i64::from(spread.is_some() && target.subscript.is_some());
        let count = match length {
            _ if !(0..=last_start).contains(&start) => 0,
            None => i64::MAX,
            Some(length @ 0..) => length,
            Some(back) if spread.is_none() && end + back >= start => end + back - start,
            Some(back) => {
                self.complain(&format!("{back}: substring expression < 0"));
                return Err(Jump::Miscalculated);
            }
        };
        let from_start = items.into_iter().filter(|(index, _)| *index >= start);
        let taken = from_start.take(count as usize).map(|(_, text)| text);
        Ok(match spread {
            Some(spread) => Held::Many(taken.collect(), spread),
            None => Held::One(taken.collect()),
        })
    }

    fn transform(&self, transform: Transform, text: &str) -> String {
        if !text.is_ascii() {
            self.unsupported("changing the case or the quoting of text outside ASCII");
        }
        let (first, rest) = text.split_at(text.ceil_char_boundary(1));
        match transform {
            Transform::Upper => text.to_uppercase(),
            Transform::Lower => text.to_lowercase(),
            Transform::UpperFirst => first.to_uppercase() + rest,
            Transform::LowerFirst => first.to_lowercase() + rest,
            Transform::Quote => ansi_c_quoted(text).unwrap_or_else(|| single_quoted(text)),
        }
    }

    fn fail_on<T>(&self, target: &Target, message: &str) -> Flow<T> {
        let name = &target.name;
        match &target.subscript {
            Some(subscript) => self.complain(&format!("{name}[{subscript}]: {message}")),
            None => self.complain(&format!("{name}: {message}")),
        }
        if self.is_in_job() && !name.starts_with("SLURM") {
            self.warn(&format!(
                "`{name}` is assumed to be unset, which ends the script; a login or module may set it"
            ));
        }
        Err(Jump::Exit(1))
    }

    fn may_be_set_elsewhere(&self, name: &str) -> bool {
        let is_of_site = !name.contains(char::is_lowercase) && !name.starts_with("SLURM");
        is_name(name) && is_of_site && self.process.family.lacks_variables.get()
    }

    /// Fetches a parameter that `set -u` wants to be set.
    async fn require(&mut self, target: &Target) -> Flow<Held> {
        let held = self.fetch(target).await?;
        let name = &target.name;
        if !matches!(held, Held::Nothing) {
            return Ok(held);
        }
        if is_name(name) && target.subscript.is_none() {
            self.assume_unset(name);
        }
        if !self.options.nounset {
            return Ok(held);
        }
        if target.subscript.is_some() || !self.may_be_set_elsewhere(name) {
            return self.fail_on(target, "unbound variable");
        }
        self.warn(&format!(
            "`${{{name}}}` is assumed to be set by a module or file that was loaded, and to be empty"
        ));
        Ok(held)
    }

    async fn fetch(&mut self, target: &Target) -> Flow<Held> {
        let text = match (target.spread(), &target.subscript) {
            (Some(spread), None) => return Ok(Held::Many(self.args.to_vec(), spread)),
            (Some(spread), Some(_)) => {
                let values = self.entries(&target.name).into_iter().map(|(_, text)| text);
                return Ok(Held::Many(values.collect(), spread));
            }
            (None, None) => self.parameter(&target.name),
            (None, Some(subscript)) => {
                let key = Box::pin(self.expand_key(&target.name, subscript)).await?;
                self.element(&target.name, &key)
            }
        };
        Ok(text.map_or(Held::Nothing, Held::One))
    }

    fn entries(&self, name: &str) -> Vec<(String, String)> {
        let entries = self.with_value(name, Value::entries);
        if entries.len() > Value::ORDERED_KEYS && self.vars.is_associative(name) {
            self.unsupported("the order of so large an associative array");
        }
        entries
    }

    pub async fn key_of(&mut self, target: &Target) -> Flow<Option<String>> {
        Ok(match &target.subscript {
            Some(subscript) => Some(self.expand_key(&target.name, subscript).await?),
            None => None,
        })
    }
}
