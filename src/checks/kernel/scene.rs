//! A launch that is being put into words.

use super::incident::{Incident, Object};
use super::plan::Plan;
use crate::checks::host::Contents;
use crate::checks::source::Sources;
use crate::checks::words::{self, Thread};
use crate::evidence::{Buffer, Buffers, Ending, Launch, Location, Origin, Site, SiteId};
use crate::findings::Finding;

#[derive(Clone, Copy)]
pub(in crate::checks) struct Scene<'a> {
    pub plan: &'a Plan,
    pub ending: &'a Ending,
    pub buffers: &'a Buffers,
    pub contents: &'a Contents,
    pub sources: &'a Sources,
}

impl Scene<'_> {
    pub(super) fn launch(&self) -> &Launch {
        &self.plan.launch
    }

    pub(super) fn site(&self, id: SiteId) -> &Site {
        self.plan.site(id)
    }

    pub(super) fn line(&self, id: SiteId) -> Option<&Location> {
        self.site(id).stack.first()
    }

    pub(super) fn share_a_line(&self, a: &Incident, b: &Incident) -> bool {
        a.sites().any(|a| b.sites().any(|b| self.line(a) == self.line(b)))
    }

    /// The kernel's name, as code.
    pub(super) fn kernel(&self) -> String {
        format!("`{}`", self.launch().kernel.name)
    }

    pub(super) fn thread(&self, thread: Thread) -> String {
        thread.describe(self.launch())
    }

    pub(super) fn buffer(&self, object: Object) -> Option<&Buffer> {
        match object {
            Object::Buffer(id) => Some(&self.buffers[id]),
            _ => None,
        }
    }

    pub(super) fn bare_name(&self, object: Object) -> String {
        match object {
            Object::Buffer(id) => words::bare_name(&self.buffers[id]),
            Object::Shared(index) => self.plan.shared[index].name.clone(),
            Object::Local | Object::Nothing => "local".into(),
        }
    }

    pub(super) fn name(&self, object: Object) -> String {
        match object {
            Object::Local => "a local array".into(),
            _ => format!("`{}`", self.bare_name(object)),
        }
    }

    /// The bytes in the object that a site accesses.
    pub(super) fn size(&self, object: Object, site: SiteId) -> u64 {
        match (object, &self.site(site).origin) {
            (Object::Buffer(id), _) => self.buffers[id].size,
            (Object::Shared(index), _) => self.plan.shared[index].size,
            (_, Some(Origin::Local { size, .. })) => (*size).into(),
            _ => 0,
        }
    }

    /// The element at an offset, in the units that a site accesses.
    pub(super) fn index(&self, site: SiteId, offset: u64) -> i64 {
        (offset as i64).div_euclid(self.site(site).element.max(1).into())
    }

    /// "`sums[3]`", or "`total`" for an object of one element.
    pub(super) fn element(&self, incident: &Incident) -> String {
        let (object, site) = (incident.key.object, incident.key.site);
        let index = self.index(site, incident.example.offset);
        match object {
            Object::Local => format!("element {index}"),
            _ if index == 0 && self.size(object, site) == u64::from(self.site(site).element) => self.name(object),
            _ => format!("`{}[{index}]`", self.bare_name(object)),
        }
    }

    /// How many accesses a group stands for. A screen that cut the trace short knows better.
    pub(super) fn total(&self, group: &[Incident]) -> u64 {
        let mut sites: Vec<_> = group.iter().map(|incident| incident.key.site).collect();
        sites.sort();
        sites.dedup();
        let at = |site: SiteId| {
            let traced =
                group.iter().filter(|incident| incident.key.site == site).map(|incident| incident.count).sum::<u64>();
            traced.max(self.ending.doubted.get(site.0 as usize).copied().unwrap_or(0))
        };
        sites.into_iter().map(at).sum()
    }

    /// Points a finding at each line of a group, with its own example.
    pub(super) fn label(&self, finding: Finding, group: &[Incident], label: impl Fn(&Incident) -> String) -> Finding {
        const MOST: usize = 4;
        group.iter().fold(finding.times(self.total(group)), |finding, incident| {
            if finding.locations.len() < MOST {
                finding.at(&self.site(incident.key.site).stack, label(incident))
            } else {
                finding
            }
        })
    }

    /// "thread 3 reads `in[3]`".
    pub(super) fn deed(&self, incident: &Incident) -> String {
        let verb = super::access::verb(self.site(incident.key.site));
        format!("{} {verb} {}", self.thread(incident.example.thread), self.element(incident))
    }
}
