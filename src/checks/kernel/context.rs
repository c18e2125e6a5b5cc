//! All that is needed to word a finding about a launch.

use super::incident::{Example, Incident, Kind, MemoryObject};
use super::layout::{self, Edge, Layout};
use super::targets::Targets;
use crate::checks::host::Contents;
use crate::checks::source::Sources;
use crate::checks::words::{self, Thread};
use crate::evidence::{Buffer, Buffers, Ending, Launch, Location, Origin, Site, SiteId};
use crate::findings::{Finding, amount};

#[derive(Clone, Copy)]
pub(in crate::checks) struct LaunchContext<'a> {
    pub targets: &'a Targets,
    pub ending: &'a Ending,
    pub buffers: &'a Buffers,
    pub contents: &'a Contents,
    pub sources: &'a Sources,
}

impl LaunchContext<'_> {
    pub(super) fn launch(&self) -> &Launch {
        &self.targets.launch
    }

    pub(super) fn site(&self, id: SiteId) -> &Site {
        self.targets.site(id)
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

    pub(super) fn buffer(&self, object: MemoryObject) -> Option<&Buffer> {
        match object {
            MemoryObject::Buffer(id) => Some(&self.buffers[id]),
            _ => None,
        }
    }

    pub(super) fn bare_name(&self, object: MemoryObject) -> String {
        match object {
            MemoryObject::Buffer(id) => words::bare_name(&self.buffers[id]),
            MemoryObject::Shared(index) => self.targets.shared[index].name.clone(),
            MemoryObject::Local | MemoryObject::Nothing => "local".into(),
        }
    }

    /// Its name, if it is a buffer or a shared array.
    pub(super) fn known_name(&self, object: MemoryObject) -> Option<String> {
        matches!(object, MemoryObject::Buffer(_) | MemoryObject::Shared(_)).then(|| self.bare_name(object))
    }

    pub(super) fn name(&self, object: MemoryObject) -> String {
        match object {
            MemoryObject::Local => "a local array".into(),
            _ => format!("`{}`", self.bare_name(object)),
        }
    }

    /// The bytes in the object that a site accesses.
    pub(super) fn size(&self, object: MemoryObject, site: SiteId) -> u64 {
        match (object, &self.site(site).origin) {
            (MemoryObject::Buffer(id), _) => self.buffers[id].size,
            (MemoryObject::Shared(index), _) => self.targets.shared[index].size,
            (_, Some(Origin::Local { size, .. })) => (*size).into(),
            _ => 0,
        }
    }

    /// The element at an offset, in the units that a site accesses.
    pub(super) fn index(&self, site: SiteId, offset: u64) -> i64 {
        (offset as i64).div_euclid(self.site(site).element.max(1).into())
    }

    fn layout(&self, object: MemoryObject, site: SiteId) -> Option<Layout> {
        let element = self.site(site).element.max(1).into();
        layout::of(object, self.targets, self.buffers).filter(|it| it.has_rows_of(element))
    }

    /// The row and column of a thread's access, if the object is a matrix.
    pub(super) fn row_and_column(
        &self,
        (object, offset): (MemoryObject, u64),
        site: SiteId,
        thread: Thread,
    ) -> Option<[i64; 2]> {
        let layout = self.layout(object, site)?;
        let meant = || {
            let buffer = self.buffer(object).filter(|buffer| offset >= buffer.size && buffer.pitch.is_none())?;
            layout::column(self.targets.address(site)?, buffer.base.0, layout, thread, self.launch().shape)
        };
        let [row, column] = layout::place(layout, offset as i64, meant());
        Some([row, self.index(site, column as u64)])
    }

    /// "`image` is indexed as 20 rows of 40 elements", for the object of an incident.
    pub(super) fn describe_rows(&self, incident: &Incident) -> Option<String> {
        let (object, site) = (incident.key.object, incident.key.site);
        let layout = self.layout(object, site).filter(|layout| layout.width == layout.pitch)?;
        let (rows, columns) = (self.size(object, site) / layout.pitch, self.index(site, layout.width) as u64);
        Some(format!("{} is indexed as {rows} rows of {}", self.name(object), amount(columns, "element")))
    }

    /// The edges of the data that threads overhang, if they went past the end of an object.
    pub(super) fn edges(&self, incident: &Incident) -> Vec<Edge> {
        let (site, size) = (incident.key.site, self.size(incident.key.object, incident.key.site));
        let address =
            self.targets.address(site).filter(|_| incident.key.kind == Kind::Outside && incident.furthest >= 0);
        address.map(|address| layout::edges(address, size, self.launch().shape)).unwrap_or_default()
    }

    /// "`sums[3]`", "`image[2][5]`", or "`total`" for an object of one element.
    pub(super) fn element(&self, incident: &Incident) -> String {
        let (object, site) = (incident.key.object, incident.key.site);
        let index = self.index(site, incident.example.offset);
        let (name, Example { thread, offset, .. }) = (self.bare_name(object), incident.example);
        if let Some([row, column]) = self.row_and_column((object, offset), site, thread) {
            let flat = if incident.key.kind == Kind::Outside { format!(" (element {index})") } else { String::new() };
            return format!("`{name}[{row}][{column}]`{flat}");
        }
        match object {
            MemoryObject::Local => format!("element {index}"),
            _ if index == 0 && self.size(object, site) == u64::from(self.site(site).element) => self.name(object),
            _ => format!("`{name}[{index}]`"),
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
        const MOST: usize = 6;
        let finding =
            finding.of_launch(self.launch()).about(group.first().and_then(|it| self.known_name(it.key.object)));
        group.iter().fold(finding.times(self.total(group)), |finding, incident| {
            if finding.locations.len() < MOST {
                finding.at(&self.site(incident.key.site).stack, label(incident))
            } else {
                finding
            }
        })
    }

    /// "thread 3 reads `in[3]`".
    pub(super) fn describe_access(&self, incident: &Incident) -> String {
        let verb = super::access::verb(self.site(incident.key.site));
        format!("{} {verb} {}", self.thread(incident.example.thread), self.element(incident))
    }
}
