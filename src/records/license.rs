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
    pub fn ids(&self) -> impl Iterator<Item = LicenseId> {
        (0..self.0.len()).map(LicenseId)
    }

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

    fn id_of(&self, name: &str) -> Option<LicenseId> {
        self.iter().position(|it| it.name == name).map(LicenseId)
    }

    /// Reads `matlab:2,ansys`, in which a licence that is named twice counts twice. `None` if there are
    /// not so many.
    pub fn parse(&self, text: &str) -> Option<Vec<LicenseRequest>> {
        let mut wanted: Vec<LicenseRequest> = Vec::new();
        for part in text.split([',', ';']).filter(|part| !part.is_empty()) {
            let (name, count) = part.split_once([':', '*']).unwrap_or((part, "1"));
            let id = self.id_of(name)?;
            let count = count.parse().ok()?;
            match wanted.iter_mut().find(|known| known.id == id) {
                Some(known) => known.count = known.count.saturating_add(count),
                None => wanted.push(LicenseRequest { id, count }),
            }
        }
        wanted
            .iter()
            .all(|it| it.count <= self[it.id].total)
            .then_some(wanted)
    }

    /// Whether a request can be met while `reserved` more are kept for others.
    pub fn has_free(&self, request: &LicenseRequest, reserved: u32) -> bool {
        let license = &self[request.id];
        request.count
            <= license
                .total
                .saturating_sub(license.used)
                .saturating_sub(reserved)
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
