//! `$name`, and all the forms of `${name...}`.

use brush_parser::word::{
    Parameter, ParameterExpr as Expr, ParameterTestType, ParameterTransformOp as Transform,
    SpecialParameter as Special, SubstringMatchKind as Reach,
};

use super::expand::{Kind, Piece};
use super::pattern::Pattern;
use super::{Flow, Jump, Shell, Value};
use crate::script::builtins::unescape;

/// What a parameter holds.
enum Held {
    Nothing,
    One(String),
    /// The flag says that quotes join them, as for `"$*"`.
    Many(Vec<String>, bool),
}

impl Held {
    fn is_missing(&self, test: &ParameterTestType) -> bool {
        let or_empty = matches!(test, ParameterTestType::UnsetOrNull);
        match self {
            Self::Nothing => true,
            Self::One(text) => or_empty && text.is_empty(),
            Self::Many(items, _) => items.is_empty() || (or_empty && items == &[""]),
        }
    }

    fn map(self, change: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Nothing => Self::Nothing,
            Self::One(text) => Self::One(change(&text)),
            Self::Many(items, joins) => {
                Self::Many(items.iter().map(|item| change(item)).collect(), joins)
            }
        }
    }
}

impl Shell {
    pub(super) async fn expand_parameter(
        &mut self,
        expression: &Expr,
        is_quoted: bool,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let held = match expression {
            Expr::UseDefaultValues {
                parameter,
                indirect,
                test_type,
                default_value,
            } => {
                let held = self.fetch(parameter, *indirect).await?;
                if held.is_missing(test_type) {
                    return self.expand_operand(default_value, is_quoted, out).await;
                }
                held
            }
            Expr::UseAlternativeValue {
                parameter,
                indirect,
                test_type,
                alternative_value,
            } => {
                let held = self.fetch(parameter, *indirect).await?;
                if !held.is_missing(test_type) {
                    return self.expand_operand(alternative_value, is_quoted, out).await;
                }
                held
            }
            Expr::AssignDefaultValues {
                parameter,
                indirect,
                test_type,
                default_value,
            } => {
                if let (true, Parameter::Named(name)) = (
                    self.fetch(parameter, *indirect)
                        .await?
                        .is_missing(test_type),
                    parameter,
                ) {
                    let text = self
                        .expand_text(default_value.as_deref().unwrap_or_default())
                        .await?;
                    self.assign(name, None, text, false)?;
                }
                self.fetch(parameter, *indirect).await?
            }
            Expr::IndicateErrorIfNullOrUnset {
                parameter,
                indirect,
                test_type,
                error_message,
            } => {
                let held = self.fetch(parameter, *indirect).await?;
                if held.is_missing(test_type) {
                    let message = self
                        .expand_text(
                            error_message
                                .as_deref()
                                .unwrap_or("parameter null or not set"),
                        )
                        .await?;
                    return self.fail_on(parameter, &message);
                }
                held
            }
            other => Box::pin(self.derive(other)).await?,
        };
        match held {
            Held::Nothing => out.push(Piece::substituted(String::new(), is_quoted)),
            Held::One(text) => out.push(Piece::substituted(text, is_quoted)),
            Held::Many(items, true) if is_quoted => {
                let separator: String = self.separators().chars().take(1).collect();
                out.push(Piece::new(Kind::Quoted, items.join(&separator)));
            }
            Held::Many(items, _) => {
                let with_gap = |item| {
                    [
                        Piece::new(Kind::Gap, " "),
                        Piece::substituted(item, is_quoted),
                    ]
                };
                out.extend(items.into_iter().flat_map(with_gap).skip(1));
            }
        }
        Ok(())
    }

    /// The word in `${name:-word}`.
    async fn expand_operand(
        &mut self,
        word: &Option<String>,
        is_quoted: bool,
        out: &mut Vec<Piece>,
    ) -> Flow<()> {
        let (first, word) = (out.len(), word.as_deref().unwrap_or_default());
        out.push(Piece::substituted(String::new(), is_quoted));
        let word = if !is_quoted && word.starts_with("~/") {
            word.replacen('~', "${HOME}", 1)
        } else {
            word.to_owned()
        };
        self.expand_into(&word, is_quoted, false, out).await?;
        out[first..]
            .iter_mut()
            .filter(|piece| piece.kind == Kind::Bare)
            .for_each(|piece| piece.kind = Kind::Loose);
        Ok(())
    }

    /// The forms that work something out from a value.
    async fn derive(&mut self, expression: &Expr) -> Flow<Held> {
        Ok(match expression {
            Expr::Parameter {
                parameter,
                indirect,
            } => self.require(parameter, *indirect).await?,
            Expr::ParameterLength {
                parameter: Parameter::NamedWithAllIndices { name, .. },
                ..
            } if name != "PIPESTATUS" => Held::One(
                self.vars
                    .get(name)
                    .map_or(0, |variable| variable.value.len())
                    .to_string(),
            ),
            Expr::ParameterLength {
                parameter,
                indirect,
            } => Held::One(match self.require(parameter, *indirect).await? {
                Held::Nothing => "0".into(),
                Held::One(text) => text.chars().count().to_string(),
                Held::Many(items, _) => items.len().to_string(),
            }),
            Expr::RemoveSmallestPrefixPattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::RemoveLargestPrefixPattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::RemoveSmallestSuffixPattern {
                parameter,
                indirect,
                pattern,
            }
            | Expr::RemoveLargestSuffixPattern {
                parameter,
                indirect,
                pattern,
            } => {
                let pattern = self
                    .expand_pattern(pattern.as_deref().unwrap_or_default())
                    .await?;
                self.require(parameter, *indirect)
                    .await?
                    .map(|text| trim(expression, &pattern, text).to_owned())
            }
            Expr::ReplaceSubstring {
                parameter,
                indirect,
                pattern,
                replacement,
                match_kind,
            } => {
                let pattern = self.expand_pattern(pattern).await?;
                let replacement = self
                    .expand_text(replacement.as_deref().unwrap_or_default())
                    .await?;
                self.require(parameter, *indirect)
                    .await?
                    .map(|text| replace(text, &pattern, &replacement, match_kind))
            }
            Expr::Substring {
                parameter,
                indirect,
                offset,
                length,
            } => {
                let offset = self.calculate(&offset.value).await?;
                let length = match length {
                    Some(length) => Some(self.calculate(&length.value).await?),
                    None => None,
                };
                match self.require(parameter, *indirect).await? {
                    Held::Nothing => Held::Nothing,
                    Held::One(text) => Held::One(
                        slice(text.chars().collect(), offset, length)
                            .into_iter()
                            .collect(),
                    ),
                    Held::Many(items, joins) => {
                        let zeroth = matches!(parameter, Parameter::Special(_))
                            .then(|| self.name.to_string());
                        Held::Many(
                            slice(zeroth.into_iter().chain(items).collect(), offset, length),
                            joins,
                        )
                    }
                }
            }
            Expr::UppercasePattern {
                parameter,
                indirect,
                ..
            }
            | Expr::LowercasePattern {
                parameter,
                indirect,
                ..
            }
            | Expr::UppercaseFirstChar {
                parameter,
                indirect,
                ..
            }
            | Expr::LowercaseFirstChar {
                parameter,
                indirect,
                ..
            }
            | Expr::Transform {
                parameter,
                indirect,
                ..
            } => self
                .require(parameter, *indirect)
                .await?
                .map(|text| transform(expression, text)),
            Expr::VariableNames {
                prefix,
                concatenate,
            } => {
                let names = self
                    .vars
                    .iter()
                    .map(|(name, _)| name.to_owned())
                    .filter(|name| name.starts_with(prefix));
                Held::Many(names.collect(), *concatenate)
            }
            Expr::MemberKeys {
                variable_name,
                concatenate,
            } => {
                let entries = self
                    .vars
                    .get(variable_name)
                    .map(|variable| variable.value.entries())
                    .unwrap_or_default();
                Held::Many(
                    entries.into_iter().map(|(key, _)| key).collect(),
                    *concatenate,
                )
            }
            _ => Held::Nothing,
        })
    }

    fn fail_on<T>(&self, parameter: &Parameter, message: &str) -> Flow<T> {
        let name = parameter.to_string();
        let name = name
            .strip_prefix("${")
            .and_then(|name| name.strip_suffix('}'))
            .unwrap_or(&name);
        self.complain(&format!("{name}: {message}"));
        if self.is_in_job() && !name.starts_with("SLURM") {
            self.warn(&format!("`{name}` is assumed to be unset, which ends the script; a login or module may set it"));
        }
        Err(Jump::Exit(1))
    }

    fn may_be_set_elsewhere(&self, parameter: &Parameter) -> bool {
        let is_of_site =
            |name: &str| !name.contains(char::is_lowercase) && !name.starts_with("SLURM");
        self.process.family.lacks_variables.get()
            && matches!(parameter, Parameter::Named(name) if is_of_site(name))
    }

    async fn require(&mut self, parameter: &Parameter, indirect: bool) -> Flow<Held> {
        match self.fetch(parameter, indirect).await? {
            Held::Nothing if self.options.nounset && self.may_be_set_elsewhere(parameter) => {
                self.warn(&format!(
                    "`{parameter}` is assumed to be set by a module or file that was loaded, and to be empty"
                ));
                Ok(Held::Nothing)
            }
            Held::Nothing if self.options.nounset => self.fail_on(parameter, "unbound variable"),
            held => Ok(held),
        }
    }

    async fn fetch(&mut self, parameter: &Parameter, indirect: bool) -> Flow<Held> {
        let held = self.fetch_directly(parameter).await?;
        let (true, Held::One(name)) = (indirect, &held) else {
            return Ok(held);
        };
        let target = match (
            name.parse(),
            name.strip_suffix(']').and_then(|name| name.split_once('[')),
        ) {
            (Ok(position @ 1..), _) => Parameter::Positional(position),
            (_, Some((name, all @ ("@" | "*")))) => Parameter::NamedWithAllIndices {
                name: name.into(),
                concatenate: all == "*",
            },
            (_, Some((name, index))) => Parameter::NamedWithIndex {
                name: name.into(),
                index: index.into(),
            },
            _ => Parameter::Named(name.clone()),
        };
        self.fetch_directly(&target).await
    }

    async fn fetch_directly(&mut self, parameter: &Parameter) -> Flow<Held> {
        let text = match parameter {
            Parameter::Positional(position) => self.args.get(*position as usize - 1).cloned(),
            Parameter::Special(Special::AllPositionalParameters { concatenate }) => {
                return Ok(Held::Many(self.args.to_vec(), *concatenate));
            }
            Parameter::Special(special) => self.special(special),
            Parameter::Named(name) => self.element(name, "0"),
            Parameter::NamedWithIndex { name, index } => {
                let key = Box::pin(self.expand_key(name, index)).await?;
                self.element(name, &key)
            }
            Parameter::NamedWithAllIndices { name, concatenate } => {
                let entries = self.with_value(name, Value::entries);
                return Ok(Held::Many(
                    entries.into_iter().map(|(_, text)| text).collect(),
                    *concatenate,
                ));
            }
        };
        Ok(text.map_or(Held::Nothing, Held::One))
    }

    fn special(&mut self, special: &Special) -> Option<String> {
        Some(match special {
            Special::LastExitStatus => {
                self.warn_of_status();
                self.status.to_string()
            }
            Special::CurrentOptionFlags => {
                let options = self.options;
                let flags = [
                    ('e', options.errexit),
                    ('h', true),
                    ('u', options.nounset),
                    ('x', options.xtrace),
                    ('B', true),
                ];
                flags
                    .into_iter()
                    .filter_map(|(letter, is_set)| is_set.then_some(letter))
                    .collect()
            }
            Special::PositionalParameterCount => self.args.len().to_string(),
            Special::ProcessId => self.pid.to_string(),
            Special::LastBackgroundProcessId => self.last_job?.to_string(),
            _ => self.name.to_string(),
        })
    }

    pub fn element(&self, name: &str, key: &str) -> Option<String> {
        self.with_value(name, |value| value.element(key).map(str::to_owned))
    }

    /// Looks at a variable, or at one of those that the shell keeps itself.
    fn with_value<T>(&self, name: &str, look: impl FnOnce(&Value) -> T) -> T {
        if let Some(variable) = self
            .vars
            .get(name)
            .filter(|_| name != "HOSTNAME" && name != "RANDOM")
        {
            return look(&variable.value);
        }
        if ["SECONDS", "EPOCHSECONDS"].contains(&name) {
            self.look();
        }
        let text = match name {
            "PIPESTATUS" => return look(&Value::list(self.piped.iter().map(u8::to_string))),
            "SECONDS" => self.now().secs_since(self.started).to_string(),
            "EPOCHSECONDS" => self.process.link.calendar().unix(self.now()).to_string(),
            "RANDOM" => (self.world.random(&self.process.link) % 32768).to_string(),
            "LINENO" => self.source.place.line.to_string(),
            "HOSTNAME" => self.seat.hostname.clone(),
            "UID" | "EUID" => self.seat.user.uid.to_string(),
            "BASHPID" => self.process.pid.to_string(),
            "PPID" => self.process.parent.to_string(),
            "BASH_SOURCE" => self.name.to_string(),
            "BASH_VERSION" => "5.2.0(1)-release".into(),
            "IFS" => self.separators().into(),
            _ => return look(&Value::Unset),
        };
        look(&Value::Text(text))
    }
}

fn trim<'a>(expression: &Expr, pattern: &Pattern, text: &'a str) -> &'a str {
    match expression {
        Expr::RemoveSmallestPrefixPattern { .. } => {
            &text[pattern.prefix(text, false).unwrap_or(0)..]
        }
        Expr::RemoveLargestPrefixPattern { .. } => &text[pattern.prefix(text, true).unwrap_or(0)..],
        Expr::RemoveSmallestSuffixPattern { .. } => {
            &text[..pattern.suffix(text, false).unwrap_or(text.len())]
        }
        _ => &text[..pattern.suffix(text, true).unwrap_or(text.len())],
    }
}

fn replace(text: &str, pattern: &Pattern, replacement: &str, reach: &Reach) -> String {
    let anchored = match reach {
        Reach::Prefix => pattern
            .prefix(text, true)
            .map(|end| format!("{replacement}{}", &text[end..])),
        Reach::Suffix => pattern
            .suffix(text, true)
            .map(|start| format!("{}{replacement}", &text[..start])),
        _ => return replace_within(text, pattern, replacement, matches!(reach, Reach::Anywhere)),
    };
    anchored.unwrap_or_else(|| text.to_owned())
}

fn replace_within(text: &str, pattern: &Pattern, replacement: &str, all: bool) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some(c) = rest
        .chars()
        .next()
        .filter(|_| done.len() <= crate::script::limits::WORD)
    {
        let length = pattern.prefix(rest, true).filter(|length| *length > 0);
        done += if length.is_some() {
            replacement
        } else {
            &rest[..c.len_utf8()]
        };
        rest = &rest[length.unwrap_or(c.len_utf8())..];
        if length.is_some() && !all {
            break;
        }
    }
    done + rest
}

fn transform(expression: &Expr, text: &str) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    match expression {
        Expr::UppercasePattern { .. }
        | Expr::Transform {
            op: Transform::ToUpperCase,
            ..
        } => text.to_uppercase(),
        Expr::LowercasePattern { .. }
        | Expr::Transform {
            op: Transform::ToLowerCase,
            ..
        } => text.to_lowercase(),
        Expr::UppercaseFirstChar { .. }
        | Expr::Transform {
            op: Transform::CapitalizeInitial,
            ..
        } => first.to_uppercase() + rest,
        Expr::LowercaseFirstChar { .. } => first.to_lowercase() + rest,
        Expr::Transform {
            op: Transform::ExpandEscapeSequences,
            ..
        } => unescape(text),
        _ => format!("'{}'", text.replace('\'', "'\\''")),
    }
}

/// Negative numbers count from the end.
fn slice<T>(items: Vec<T>, offset: i64, length: Option<i64>) -> Vec<T> {
    let count = items.len() as i64;
    let start = if offset < 0 {
        count.saturating_add(offset)
    } else {
        offset
    };
    let end = length.map_or(count, |length| {
        if length < 0 { count } else { start }.saturating_add(length)
    });
    let taken = if start < 0 {
        0
    } else {
        end.saturating_sub(start).max(0)
    };
    items
        .into_iter()
        .skip(start.max(0) as usize)
        .take(taken as usize)
        .collect()
}
