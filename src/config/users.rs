//! The users and groups of a cluster, from `passwd` and `group` as `getent` prints them.

use std::collections::{BTreeMap, BTreeSet};

use super::read::Source;
use super::syntax::Place;
use crate::base::{InputError, User};

/// Anybody who is not listed exists too, and is in no group but their own.
#[derive(Clone, Debug, Default)]
pub struct Users {
    users: BTreeMap<String, User>,
    /// The members of each group, besides those whose primary group it is.
    members: BTreeMap<String, BTreeSet<String>>,
}

/// A line of either file.
struct Line<'a> {
    place: Place,
    fields: Vec<&'a str>,
}

impl Line<'_> {
    fn id(&self, field: usize) -> Result<u32, InputError> {
        let text = self.fields[field];
        text.parse().map_err(|_| {
            let error = self
                .place
                .error(format!("`{text}` is not a user or group id"));
            error.with_fix("save the output of `getent passwd` and `getent group` as it is")
        })
    }
}

/// `form` shows the fields that a line must have at least.
fn lines<'a>(source: Option<&'a Source>, form: &str) -> Result<Vec<Line<'a>>, InputError> {
    let Some(source) = source else {
        return Ok(Vec::new());
    };
    let mut lines = Vec::new();
    for (index, text) in source.text.lines().map(str::trim).enumerate() {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let line = Line {
            place: source.start.below(index),
            fields: text.split(':').map(str::trim).collect(),
        };
        if line.fields.len() < form.split(':').count() {
            return Err(line
                .place
                .error("too few fields")
                .with_fix(format!("write it as {form}")));
        }
        lines.push(line);
    }
    Ok(lines)
}

impl Users {
    pub(super) fn read(
        passwd: Option<&Source>,
        group: Option<&Source>,
    ) -> Result<Self, InputError> {
        let mut all = Self::default();
        let mut group_names = BTreeMap::new();
        for line in lines(group, "NAME:x:GID:MEMBERS")? {
            let name = line.fields[0];
            group_names.entry(line.id(2)?).or_insert(name);
            let members = line.fields[3]
                .split(',')
                .map(|member| member.trim().to_owned());
            all.members.entry(name.into()).or_default().extend(members);
        }
        for line in lines(passwd, "NAME:x:UID:GID")? {
            let name = line.fields[0];
            let gid = line.id(3)?;
            let group = group_names
                .get(&gid)
                .map_or_else(|| gid.to_string(), |name| (*name).into());
            let user = User {
                group,
                gid,
                ..User::new(name, line.id(2)?)
            };
            // Of two lines for one name, the first counts, as it does for the C library.
            all.users.entry(name.into()).or_insert(user);
        }
        Ok(all)
    }

    /// The user of that name. One who is not listed gets the first id from `uid` on that is nobody's.
    pub fn named(&self, name: &str, uid: u32) -> User {
        if let Some(user) = self.users.get(name) {
            return user.clone();
        }
        if name == "root" {
            return User::new(name, 0);
        }
        // Stepping past all listed ids at once keeps two unlisted users from meeting on one.
        let is_taken = self.users.values().any(|user| user.uid == uid);
        let listed = self.users.values().map(|user| user.uid);
        let shift = if is_taken {
            listed.max().unwrap_or(0)
        } else {
            0
        };
        User::new(name, uid.wrapping_add(shift))
    }

    pub fn has_user(&self, name: &str) -> bool {
        self.users.contains_key(name)
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    pub fn is_member(&self, user: &User, group: &str) -> bool {
        user.group == group
            || self
                .members
                .get(group)
                .is_some_and(|it| it.contains(&user.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(passwd: &str, group: &str) -> Result<Users, InputError> {
        let source = |name: &str, text: &str| Source {
            text: text.into(),
            start: Place::new(name.as_ref(), 1),
        };
        Users::read(
            Some(&source("passwd", passwd)),
            Some(&source("group", group)),
        )
    }

    #[test]
    fn a_user_is_in_their_primary_group_and_in_those_that_list_them() {
        let users = read(
            "# staff\r\nuser1:x:1001:50::/home:/bin/sh\r\n\r\n",
            "lab:x:50:\ncrew:x:51:user2, user1\nother:x:52:user2",
        )
        .unwrap();
        let user = users.named("user1", 7);
        assert_eq!((user.uid, &*user.group), (1001, "lab"));
        assert_eq!(
            ["lab", "crew", "other"].map(|group| users.is_member(&user, group)),
            [true, true, false]
        );
        assert_ne!(users.named("guest", 1001).uid, 1001);
    }

    #[test]
    fn a_bad_line_is_named() {
        let error = read("user1:x:1:1\nuser2:x:two:2", "").unwrap_err();
        assert!(
            error.to_string().starts_with("passwd:2: `two` is not"),
            "{error}"
        );
    }
}
