//! The partitions, under ids that outlive them.

use std::ops::{Index, IndexMut};

use crate::base::{Bits, PartitionId};
use crate::config::Partition;

/// A deleted partition keeps its id and its record, since ended jobs and accounting still name it.
/// Only indexing finds it.
#[derive(Clone, Debug)]
pub struct Partitions {
    all: Vec<Partition>,
    deleted: Bits,
}

impl Partitions {
    pub fn new(configured: &[Partition]) -> Self {
        Self {
            all: configured.to_vec(),
            deleted: Bits::new(),
        }
    }

    /// Those that exist, in the order in which they were made.
    pub fn with_ids(&self) -> impl Iterator<Item = (PartitionId, &Partition)> + Clone {
        let all = (0..).map(PartitionId).zip(&self.all);
        all.filter(|(id, _)| self.exists(*id))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Partition> + Clone {
        self.with_ids().map(|(_, partition)| partition)
    }

    pub fn count(&self) -> usize {
        self.all.len() - self.deleted.len() as usize
    }

    pub fn exists(&self, id: PartitionId) -> bool {
        !self.deleted.contains(id.0)
    }

    pub fn id_of(&self, name: &str) -> Option<PartitionId> {
        let (id, _) = self.with_ids().find(|(_, it)| it.name == name)?;
        Some(id)
    }

    /// If several claim to be the default, the last one is.
    pub fn default_id(&self) -> Option<PartitionId> {
        let (id, _) = self.with_ids().filter(|(_, it)| it.default).last()?;
        Some(id)
    }

    pub fn make_default(&mut self, id: PartitionId) {
        for (index, partition) in self.all.iter_mut().enumerate() {
            partition.default = index == id.index();
        }
    }

    pub fn add(&mut self, partition: Partition) -> PartitionId {
        self.all.push(partition);
        PartitionId(self.all.len() as u32 - 1)
    }

    pub fn delete(&mut self, id: PartitionId) {
        self.deleted.insert(id.0);
    }
}

impl Index<PartitionId> for Partitions {
    type Output = Partition;

    fn index(&self, id: PartitionId) -> &Partition {
        &self.all[id.index()]
    }
}

impl IndexMut<PartitionId> for Partitions {
    fn index_mut(&mut self, id: PartitionId) -> &mut Partition {
        &mut self.all[id.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_survives_the_deletion_of_its_own_and_other_partitions() {
        let mut partitions = Partitions::new(&["a", "b"].map(Partition::named));
        let a = partitions.id_of("a").unwrap();
        let b = partitions.id_of("b").unwrap();
        partitions.delete(a);
        assert_eq!(partitions.id_of("a"), None);
        assert_eq!(partitions.id_of("b"), Some(b));
        assert_eq!(partitions[a].name, "a");
        assert_eq!(partitions.count(), 1);
        assert_ne!(partitions.add(Partition::named("a")), a);
    }
}
