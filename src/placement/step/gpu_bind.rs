//! Which of a step's GPUs each task sees.

use itertools::Itertools;

use super::request::StepRequest;
use super::{NodeLayout, os_cpus};
use crate::base::Bits;
use crate::release::rules;
use crate::request::GpuForm;

/// One of the step's GPUs on a node.
struct Device {
    number: u32,
    /// The OS CPUs that are near it.
    cpus: Bits,
    /// How many tasks have been given it.
    users: u32,
}

/// Gives a task the `count` nearest GPUs among those that have fewer than `most_users`.
fn take_nearest(
    devices: &mut [Device],
    count: u32,
    most_users: u32,
    distance: impl Fn(&Device) -> u32,
) -> Bits {
    let open = devices
        .iter_mut()
        .filter(|device| device.users < most_users);
    let mut taken = Bits::new();
    for device in open
        .sorted_by_key(|device| distance(device))
        .take(count as usize)
    {
        device.users += 1;
        taken.insert(device.number);
    }
    taken
}

impl StepRequest<'_> {
    fn gpu_form(&self) -> Option<GpuForm> {
        let shape = self.shape;
        if let Some(bind) = &shape.gpu_bind {
            return Some(bind.form.clone());
        }
        if let Some(tasks) = shape.tasks_per_gpu {
            return Some(GpuForm::Single(tasks));
        }
        let count = shape.gpus_per_task.as_ref()?.count as u32;
        self.has(rules::GPUS_PER_TASK_BINDS)
            .then_some(GpuForm::PerTask(count))
    }

    /// In older releases, the tasks of a step without GPUs keep the variables of the batch script.
    fn inherited_gpus(&self) -> Option<Bits> {
        let of_job = &self.job.shares[0].held.gpus;
        if of_job.is_empty() || self.is_of_own_job() || self.has(rules::STEP_WITHOUT_GPUS_SEES_NONE)
        {
            return None;
        }
        Some(of_job.clone())
    }

    pub fn bind_gpus(&self, node: &mut NodeLayout) {
        let Some(lowest) = node.gpus.first() else {
            for task in &mut node.tasks {
                task.gpus = self.inherited_gpus();
            }
            return;
        };
        // A task that is alone on its node sees all four GPUs in `recordings/22.05.8/xeon:15`, and the
        // closest two in `recordings/26.05.3/xeon:15`.
        let binds = node.tasks.len() > 1 || self.has(rules::LONE_TASK_BOUND_TO_GPUS);
        let form = match self.gpu_form() {
            Some(form) if binds => form,
            _ => {
                for task in &mut node.tasks {
                    task.gpus = Some(node.gpus.clone());
                }
                return;
            }
        };
        let kind = self.job.kind(node.job_node);
        let cpus_near = |gpu: u32| match &kind.gpus[gpu as usize].cores {
            Some(cores) => os_cpus::of_cores(kind, cores),
            None => os_cpus::of_node(kind),
        };
        let counts_all =
            matches!(form, GpuForm::Single(_)) && self.has(rules::SINGLE_COUNTS_FOREIGN_GPUS);
        let counted = if counts_all {
            Bits::below(kind.gpus.len() as u32)
        } else {
            node.gpus.clone()
        };
        let mut devices: Vec<Device> = counted
            .iter()
            .map(|number| Device {
                number,
                cpus: cpus_near(number),
                users: 0,
            })
            .collect();
        for (index, task) in node.tasks.iter_mut().enumerate() {
            let seen = self.gpus_of_task(&form, index, &task.cpus, &mut devices);
            task.gpus = seen.map(|gpus| gpus.intersection(&node.gpus)).map(|gpus| {
                if gpus.is_empty() {
                    Bits::from_iter([lowest])
                } else {
                    gpus
                }
            });
        }
    }

    fn gpus_of_task(
        &self,
        form: &GpuForm,
        index: usize,
        cpus: &Bits,
        devices: &mut [Device],
    ) -> Option<Bits> {
        let all: Vec<u32> = devices.iter().map(|device| device.number).collect();
        let near: Vec<u32> = devices
            .iter()
            .filter(|device| device.cpus.intersects(cpus))
            .map(|device| device.number)
            .collect();
        let by_nearness = self.has(rules::GPUS_BOUND_BY_NEARNESS);
        let is_far = |device: &Device| u32::from(!device.cpus.intersects(cpus));
        Some(match *form {
            GpuForm::None if self.has(rules::GPU_BIND_NONE_UNSETS) => return None,
            GpuForm::None => all.into_iter().collect(),
            GpuForm::Closest => near.into_iter().collect(),
            GpuForm::Listed(ref entries) => {
                let entry = &entries[index % entries.len()];
                // Where a cgroup hides the other GPUs, the list counts the step's own.
                let named = |&(own, gpu): &(u32, u32)| {
                    entry.contains(if self.job.constrains_devices() {
                        own
                    } else {
                        gpu
                    })
                };
                (0..).zip(all).filter(named).map(|(_, gpu)| gpu).collect()
            }
            GpuForm::Single(tasks) if by_nearness => {
                let taken = take_nearest(devices, 1, tasks, |device| {
                    is_far(device) + u32::from(!cpus.is_subset(&device.cpus))
                });
                if taken.is_empty() {
                    Bits::from_iter([all[index % all.len()]])
                } else {
                    taken
                }
            }
            GpuForm::Single(tasks) => near
                .iter()
                .copied()
                .cycle()
                .nth(index / tasks as usize)
                .into_iter()
                .collect(),
            GpuForm::PerTask(count) if by_nearness => take_nearest(devices, count, 1, is_far),
            GpuForm::PerTask(count) => all
                .into_iter()
                .skip(index * count as usize)
                .take(count as usize)
                .collect(),
        })
    }
}
