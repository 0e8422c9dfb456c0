//! The cluster's licences.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LicenseId(usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct License {
    pub name: String,
    pub total: u32,
    pub used: u32,
}

/// One part of `--licenses`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LicenseRequest {
    pub id: LicenseId,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Licenses(Vec<License>);

impl Licenses {
    pub fn new(totals: &[(String, u32)]) -> Self {
        let unused = |(name, total): &(String, u32)| License {
            name: name.clone(),
            total: *total,
            used: 0,
        };
        Self(totals.iter().map(unused).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &License> + Clone {
        self.0.iter()
    }

    pub fn id_of(&self, name: &str) -> Option<LicenseId> {
        self.iter().position(|it| it.name == name).map(LicenseId)
    }

    pub fn has_free(&self, request: &LicenseRequest) -> bool {
        let license = &self[request.id];
        request.count <= license.total.saturating_sub(license.used)
    }
}

impl Index<LicenseId> for Licenses {
    type Output = License;

    fn index(&self, id: LicenseId) -> &License {
        &self.0[id.0]
    }
}

impl IndexMut<LicenseId> for Licenses {
    fn index_mut(&mut self, id: LicenseId) -> &mut License {
        &mut self.0[id.0]
    }
}
