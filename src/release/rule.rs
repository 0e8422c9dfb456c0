//! A named behaviour, and the releases that have it.

use super::Release;

/// The releases from `from` up to, but not including, `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub from: Option<Release>,
    pub until: Option<Release>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// The name of its constant, or what its row stands for.
    key: &'static str,
    /// A table's row has none of its own.
    description: Option<&'static str>,
    pub spans: &'static [Span],
}

impl Rule {
    pub(super) const fn new(
        constant: &'static str,
        description: &'static str,
        spans: &'static [Span],
    ) -> Self {
        Self {
            key: constant,
            description: Some(description),
            spans,
        }
    }

    /// Use [`since`] or [`until`].
    pub const fn row(name: &'static str, spans: &'static [Span]) -> Self {
        Self {
            key: name,
            description: None,
            spans,
        }
    }

    /// The name that users see, such as `overlap_shares_memory`, or `--prefer` for a row.
    pub fn name(&self) -> String {
        match self.description {
            Some(_) => self.key.to_ascii_lowercase(),
            None => self.key.into(),
        }
    }

    pub fn is_row(&self) -> bool {
        self.description.is_none()
    }

    pub fn description(&self) -> &'static str {
        self.description.map_or("It exists.", str::trim)
    }
}

impl Release {
    #[inline]
    pub fn has(self, rule: &Rule) -> bool {
        let holds = |span: &Span| {
            span.from.is_none_or(|from| self.number >= from.number)
                && span.until.is_none_or(|until| self.number < until.number)
        };
        rule.spans.iter().any(holds) != (self.flipped == Some(rule.key))
    }

    /// This release with one rule the other way round.
    pub fn flipping(self, rule: &Rule) -> Self {
        Self {
            flipped: Some(rule.key),
            ..self
        }
    }
}

/// Declares the rules of one area. The doc comment of each is its description for users:
///
/// ```text
/// /// `srun` inherits `-c`.
/// CPUS_PER_TASK_INHERITED: [.. "22.05.0"], ["23.11.0" ..];
/// ```
macro_rules! rules {
    ($area:ident; $($(#[doc = $doc:literal])+ $name:ident: $([$($from:literal)? .. $($until:literal)?]),+;)*) => {
        $(
            $(#[doc = $doc])+
            pub const $name: &super::Rule = &super::Rule::new(stringify!($name), concat!($($doc),+), &[
                $(super::Span { from: rules!(@bound $($from)?), until: rules!(@bound $($until)?) }),+
            ]);
        )*
        pub(super) const $area: &[&super::Rule] = &[$($name),*];
    };
    (@bound) => { None };
    (@bound $release:literal) => { Some(super::Release::exactly($release)) };
}

pub(super) use rules;

/// The rule that one row of a table, such as an option or an output field, exists. It stands in the
/// row itself, and its name says what the row is:
///
/// ```text
/// since!("22.05.0", "--prefer")
/// ```
macro_rules! since {
    ($from:literal, $name:expr) => {
        const {
            &$crate::release::Rule::row(
                $name,
                const {
                    &[$crate::release::Span {
                        from: Some($crate::release::Release::exactly($from)),
                        until: None,
                    }]
                },
            )
        }
    };
}

pub(crate) use since;

/// The counterpart of [`since`], for a row that Slurm dropped in the given release.
macro_rules! until {
    ($until:literal, $name:expr) => {
        const {
            &$crate::release::Rule::row(
                $name,
                const {
                    &[$crate::release::Span {
                        from: None,
                        until: Some($crate::release::Release::exactly($until)),
                    }]
                },
            )
        }
    };
}

pub(crate) use until;
