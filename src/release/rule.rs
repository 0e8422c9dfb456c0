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
    constant: &'static str,
    description: &'static str,
    pub spans: &'static [Span],
}

impl Rule {
    pub(super) const fn new(
        constant: &'static str,
        description: &'static str,
        spans: &'static [Span],
    ) -> Self {
        Self {
            constant,
            description,
            spans,
        }
    }

    /// Use [`since`].
    pub const fn row(name: &'static str, spans: &'static [Span]) -> Self {
        Self::new(name, "It exists.", spans)
    }

    /// The name that users see, such as `overlap_shares_memory`.
    pub fn name(&self) -> String {
        self.constant.to_ascii_lowercase()
    }

    pub fn description(&self) -> &'static str {
        self.description.trim()
    }
}

impl Release {
    #[inline]
    pub fn has(self, rule: &Rule) -> bool {
        let holds = |span: &Span| {
            span.from.is_none_or(|from| self.number >= from.number)
                && span.until.is_none_or(|until| self.number < until.number)
        };
        rule.spans.iter().any(holds) != (self.flipped == Some(rule.constant))
    }

    /// This release with one rule the other way round.
    pub fn flipping(self, rule: &Rule) -> Self {
        Self {
            flipped: Some(rule.constant),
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
