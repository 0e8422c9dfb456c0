//! The options of `set` and `shopt`.

use super::Shell;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub allexport: bool,
    pub dotglob: bool,
    pub errexit: bool,
    pub errtrace: bool,
    pub expand_aliases: bool,
    pub extglob: bool,
    pub globstar: bool,
    pub inherit_errexit: bool,
    pub noclobber: bool,
    pub noglob: bool,
    pub nounset: bool,
    pub nullglob: bool,
    pub pipefail: bool,
    pub xtrace: bool,
}

/// These change nothing in a script, except what it traces. `c`, `l` and `s` are for starting bash.
const HARMLESS: [&str; 20] = [
    "b",
    "c",
    "checkwinsize",
    "cmdhist",
    "emacs",
    "functrace",
    "h",
    "H",
    "hashall",
    "histappend",
    "histexpand",
    "history",
    "i",
    "ignoreeof",
    "l",
    "notify",
    "s",
    "T",
    "v",
    "verbose",
];

/// These are on, and stay so.
const ALWAYS_ON: [&str; 6] = [
    "B",
    "braceexpand",
    "extquote",
    "globasciiranges",
    "interactive_comments",
    "sourcepath",
];

impl Options {
    /// By its name, or its letter for `set`.
    pub fn named(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "a" | "allexport" => &mut self.allexport,
            "C" | "noclobber" => &mut self.noclobber,
            "e" | "errexit" => &mut self.errexit,
            "E" | "errtrace" => &mut self.errtrace,
            "f" | "noglob" => &mut self.noglob,
            "u" | "nounset" => &mut self.nounset,
            "x" | "xtrace" => &mut self.xtrace,
            "dotglob" => &mut self.dotglob,
            "expand_aliases" => &mut self.expand_aliases,
            "extglob" => &mut self.extglob,
            "globstar" => &mut self.globstar,
            "inherit_errexit" => &mut self.inherit_errexit,
            "nullglob" => &mut self.nullglob,
            "pipefail" => &mut self.pipefail,
            _ => return None,
        })
    }

    /// `$-`.
    pub fn letters(&self) -> String {
        let letters = [
            ('a', self.allexport),
            ('e', self.errexit),
            ('f', self.noglob),
            ('h', true),
            ('u', self.nounset),
            ('x', self.xtrace),
            ('B', true),
            ('C', self.noclobber),
            ('E', self.errtrace),
        ];
        let set = letters.into_iter().filter(|(_, is_set)| *is_set);
        set.map(|(letter, _)| letter).collect()
    }
}

impl Shell {
    /// Applies options as `set` and `bash` take them, and gives the words that follow.
    pub fn take_options<'a>(&mut self, mut args: &'a [String]) -> &'a [String] {
        while let [option, rest @ ..] = args
            && option.starts_with(['-', '+'])
        {
            args = rest;
            match option.as_str() {
                "--" | "-" => break,
                "--login" | "--noprofile" | "--norc" | "--verbose" => continue,
                _ if option.starts_with("--") => {
                    self.unsupported(&format!("the shell option `{option}`"));
                    continue;
                }
                _ => {}
            }
            let is_on = option.starts_with('-');
            for letter in option.chars().skip(1) {
                if !matches!(letter, 'o' | 'O') {
                    self.set_option(&letter.to_string(), is_on);
                } else if let Some(name) = args.split_off_first() {
                    self.set_option(name, is_on);
                } else {
                    self.omit_output("set -o");
                }
            }
        }
        args
    }

    pub fn set_option(&mut self, name: &str, is_on: bool) {
        match self.options.named(name) {
            Some(option) => {
                *option = is_on;
                self.check_aliases();
            }
            None if HARMLESS.contains(&name) || is_on == ALWAYS_ON.contains(&name) => {}
            None => self.unsupported(&format!("the shell option `{name}`")),
        }
    }

    pub fn check_aliases(&self) {
        if self.has_aliases && self.options.expand_aliases {
            self.doubt("aliases are not emulated", "use a function instead");
        }
    }

    /// Whether an option is on, for a script that asks.
    pub fn has_option(&self, name: &str) -> bool {
        let mut options = self.options;
        match options.named(name) {
            Some(is_on) => *is_on,
            None => {
                self.unsupported(&format!("asking for the shell option `{name}`"));
                false
            }
        }
    }
}
