//! The login shell, whose state outlasts each timeline entry.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Flow, Function, Job, Shell, Variables};
use crate::base::{Env, User};
use crate::script::HOME;

/// Entries that block overlap, so each command takes a copy of this and hands back only what it changed.
#[derive(Clone)]
pub struct Session {
    vars: Variables,
    functions: Rc<BTreeMap<String, Rc<Function>>>,
    cwd: Rc<str>,
    folders: Vec<Rc<str>>,
    jobs: Rc<RefCell<Vec<Job>>>,
    reaped: Rc<RefCell<BTreeMap<u32, u8>>>,
    last_job: Option<u32>,
}

impl Default for Session {
    fn default() -> Self {
        let user = User::default().name;
        let env = [
            ("HOME", HOME),
            ("LOGNAME", &user),
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("PWD", HOME),
            ("SHELL", "/bin/bash"),
            ("USER", &user),
        ];
        let env: Env = env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        Self {
            vars: Variables::from(&env),
            functions: Rc::default(),
            cwd: HOME.into(),
            folders: Vec::new(),
            jobs: Rc::default(),
            reaped: Rc::default(),
            last_job: None,
        }
    }
}

impl Shell {
    pub async fn run_typed(&mut self, text: &str, session: &RefCell<Session>) -> Flow {
        self.source.offset = Some(self.source.place.line.saturating_sub(1));
        self.started = crate::base::Time::ZERO;
        let Some(program) = self.parse(text)? else {
            return Ok(2);
        };
        for item in program.complete_commands.iter().flat_map(|list| &list.0) {
            let before = session.borrow().clone();
            self.take_over(before.clone());
            let flow = self.run_item(item).await;
            self.hand_back(&before, &mut session.borrow_mut());
            self.end_line(flow)?;
        }
        Ok(self.status)
    }

    fn take_over(&mut self, session: Session) {
        self.vars = session.vars;
        self.functions = session.functions;
        self.cwd = session.cwd;
        self.folders = session.folders;
        self.jobs = session.jobs;
        self.reaped = session.reaped;
        self.last_job = session.last_job;
    }

    fn hand_back(&self, before: &Session, session: &mut Session) {
        session.vars.apply_changes(&before.vars, &self.vars);
        if !Rc::ptr_eq(&before.functions, &self.functions) {
            session.functions = self.functions.clone();
        }
        if before.cwd != self.cwd {
            session.cwd = self.cwd.clone();
        }
        if before.folders != self.folders {
            session.folders = self.folders.clone();
        }
        if before.last_job != self.last_job {
            session.last_job = self.last_job;
        }
    }
}
