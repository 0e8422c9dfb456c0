//! Which of a step's GPUs each task sees.

use itertools::Itertools;

use super::NodeLayout;
use super::ask::Ask;
use super::masks::{all_os_cpus, os_cpus_of_cores};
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
    let take = |device: &mut Device| {
        device.users += 1;
        device.number
    };
    open.sorted_by_key(|device| distance(device))
        .take(count as usize)
        .map(take)
        .collect()
}

impl Ask<'_> {
    fn gpu_form(&self) -> Option<GpuForm> {
        let shape = self.shape;
        let per_task = shape
            .gpus_per_task
            .as_ref()
            .filter(|_| self.has(rules::GPUS_PER_TASK_BINDS));
        let implied = shape
            .tasks_per_gpu
            .map(GpuForm::Single)
            .or(per_task.map(|gpus| GpuForm::PerTask(gpus.count as u32)));
        shape
            .gpu_bind
            .as_ref()
            .map(|bind| bind.form.clone())
            .or(implied)
    }

    pub fn bind_gpus(&self, node: &mut NodeLayout) {
        let Some(lowest) = node.gpus.first() else {
            // The tasks keep the variables of the batch script.
            let of_job = &self.job.shares[0].held.gpus;
            let inherited = (!self.has(rules::STEP_WITHOUT_GPUS_SEES_NONE)
                && !of_job.is_empty()
                && !self.made_job())
            .then_some(of_job);
            return node
                .tasks
                .iter_mut()
                .for_each(|task| task.gpus = inherited.cloned());
        };
        let Some(form) = self
            .gpu_form()
            .filter(|_| node.tasks.len() > 1 || self.has(rules::LONE_TASK_BOUND_TO_GPUS))
        else {
            return node
                .tasks
                .iter_mut()
                .for_each(|task| task.gpus = Some(node.gpus.clone()));
        };
        let kind = self.job.kind(node.job_node);
        let cpus_near = |gpu: u32| match &kind.gpus[gpu as usize].cores {
            Some(cores) => os_cpus_of_cores(kind, cores),
            None => all_os_cpus(kind),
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
        for (place, task) in node.tasks.iter_mut().enumerate() {
            let seen = self.gpus_of_task(&form, place, &task.cpus, &mut devices);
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
        place: usize,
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
                let entry = &entries[place % entries.len()];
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
                    Bits::from_iter([all[place % all.len()]])
                } else {
                    taken
                }
            }
            GpuForm::Single(tasks) => near
                .iter()
                .copied()
                .cycle()
                .nth(place / tasks as usize)
                .into_iter()
                .collect(),
            GpuForm::PerTask(count) if by_nearness => take_nearest(devices, count, 1, is_far),
            GpuForm::PerTask(count) => all
                .into_iter()
                .skip(place * count as usize)
                .take(count as usize)
                .collect(),
        })
    }
}
