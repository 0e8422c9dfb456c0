//! `dryrack ssh`: a login on a node, which ends with the job that adopted it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use crate::base::{Exit, JobId, Signal, strerror};
use crate::commands::{Child, Context, Host, submit};
use crate::live::Folder;
use crate::records::Records;

/// What `ssh` exits with when the connection fails or is lost.
const LOST: u8 = 255;

type Adopted = (JobId, Weak<dyn Host>);

#[derive(Clone, Default)]
pub struct Logins(Rc<RefCell<Vec<Adopted>>>);

impl Logins {
    pub async fn ssh(self, cx: Context, folder: Folder, node: String, command: Vec<String>) -> u8 {
        let (mut env, cpus) = match submit::adopt_login(&cx, &node) {
            Ok(login) => login,
            Err(refusal) => {
                cx.error(&refusal);
                return LOST;
            }
        };
        let job = env.get("SLURM_JOB_ID").and_then(|id| id.parse().ok());
        if let Some(job) = job
            && cpus.is_some()
        {
            let adopted = (JobId(job), Rc::downgrade(&cx.host));
            self.0.borrow_mut().push(adopted);
        }
        if let Some(id) = cx.config().node_id(&node) {
            folder.put_on_node(&mut env, cx.config(), id, cpus.as_ref());
        }
        folder.leave_node_of(&cx.env, &mut env);
        let shell = cx.var("SHELL").unwrap_or("/bin/sh").to_owned();
        let argv = if command.is_empty() {
            vec![shell]
        } else {
            vec![shell, "-c".into(), command.join(" ")]
        };
        let child = Child {
            program: argv[0].clone(),
            argv,
            env,
            cwd: None,
        };
        match cx.host.run_child(child).await {
            Ok(Exit::Code(code)) => return code,
            Ok(Exit::Signal(_)) => {
                cx.error(&format!("Connection to {node} closed by remote host."))
            }
            Err(error) => cx.error(&format!(
                "ssh: cannot start the shell: {}",
                strerror(&error)
            )),
        }
        LOST
    }

    pub fn end_with_their_jobs(&self, records: &Records) {
        self.0.borrow_mut().retain(|(job, host)| {
            let Some(host) = host.upgrade() else {
                return false;
            };
            let goes_on = records
                .jobs
                .get(*job)
                .is_some_and(|job| job.state.is_active());
            if !goes_on {
                host.signal_child(Signal::KILL);
            }
            goes_on
        });
    }
}
