//! A finding beside the syntax that it points at.

use crate::evidence::Shape;
use crate::findings::{Account, ArgumentAccount, BufferAccount, Finding, LaunchAccount};
use crate::fix::source::Edit;
use crate::fix::syntax::{Allocation, Code, Kernel, Launch, Node, Variable, width};

/// A change that may cure a finding.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// What it does, as an instruction: "round the number of blocks up".
    pub title: String,
    pub edits: Vec<Edit>,
    /// Whether the source shows so little that the change is worth a test, but not worth advising untested.
    pub is_guess: bool,
}

impl Candidate {
    pub fn new(title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { title: title.into(), edits: edits.into_iter().collect(), is_guess: false }
    }

    /// The title without the program's own words: the same for all edits of one kind.
    pub fn kind(&self) -> String {
        self.title.split('`').step_by(2).collect()
    }

    pub fn guess_if(self, is_guess: bool) -> Self {
        Self { is_guess, ..self }
    }
}

/// What the families of edits work from.
pub struct Case<'a> {
    pub code: &'a Code<'a>,
    pub finding: &'a Finding,
    pub account: &'a Account,
    /// The syntax on each of the finding's lines.
    pub lines: Vec<Vec<Node<'a>>>,
    /// The finding's launch, and which of its lines that is on.
    launch: Option<(usize, Launch<'a>)>,
}

impl<'a> Case<'a> {
    pub fn new(code: &'a Code<'a>, finding: &'a Finding, account: &'a Account) -> Self {
        let lines: Vec<_> = finding.locations.iter().map(|label| with_referents(code.on(&label.location))).collect();
        let mut case = Self { code, finding, account, lines, launch: None };
        let on_lines = case.lines.iter().enumerate();
        let launches =
            on_lines.flat_map(|(line, nodes)| nodes.iter().filter_map(move |node| Some((line, Launch::of(*node)?))));
        // A line may hold several launches.
        case.launch = launches.min_by_key(|&(line, launch)| {
            let is_named = |name: &str| launch.call.callee().is_some_and(|own| own.ends_with(template_name(name)));
            let runs_a_line = launch.kernel().is_some_and(|kernel| case.nodes().any(|node| kernel.0.holds(node)));
            let has_buffer = launch.call.arguments().iter().any(|argument| case.is_about(argument.bare().text()));
            (!finding.about.kernel.as_deref().is_some_and(is_named), !runs_a_line, line, !has_buffer)
        });
        case
    }

    /// The syntax on the line to look at first.
    pub fn first(&self) -> impl Iterator<Item = Node<'a>> {
        self.lines.iter().take(1).flatten().copied()
    }

    /// The syntax on all the lines.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.lines.iter().flatten().copied()
    }

    /// One statement for each line: the launch, or else one that uses what the finding is about.
    pub fn statements(&self) -> impl Iterator<Item = Node<'a>> {
        (0..self.lines.len()).filter_map(|line| {
            let launch = self.launch.filter(|(own, _)| *own == line).and_then(|(_, launch)| launch.call.statement());
            launch.or_else(|| self.uses_on(line).next()).or_else(|| {
                self.lines[line]
                    .iter()
                    .copied()
                    .filter(|node| node.statement() == Some(*node))
                    .min_by_key(|node| !node.is_simple_statement())
            })
        })
    }

    /// The simple statements on one of the lines that use what the finding is about, and do not declare it.
    pub fn uses_on(&self, line: usize) -> impl Iterator<Item = Node<'a>> {
        let is_use = |name: Node<'a>| name.variable().is_some_and(|each| each.name != name && self.is_subject(each));
        let statements = self.lines.get(line).into_iter().flatten().copied().filter(|node| node.is_simple_statement());
        statements.filter(move |statement| statement.names().any(is_use))
    }

    pub fn launch(&self) -> Option<Launch<'a>> {
        self.launch.map(|(_, launch)| launch)
    }

    pub fn kernel(&self) -> Option<Kernel<'a>> {
        self.launch()?.kernel()
    }

    /// The syntax on those lines that lie in the kernel.
    pub fn in_kernel(&self) -> impl Iterator<Item = Node<'a>> {
        let kernel = self.kernel();
        self.nodes().filter(move |node| kernel.is_some_and(|kernel| kernel.0.holds(*node)))
    }

    /// The launch as it ran.
    fn launched(&self) -> Option<&'a LaunchAccount> {
        let (line, launch) = self.launch?;
        let label = &self.finding.locations[line];
        let on_line = self.account.launches.iter().filter(|each| each.location.as_ref() == Some(&label.location));
        on_line.min_by_key(|each| {
            let is_same_kernel = launch.call.callee().is_some_and(|own| own.ends_with(template_name(&each.kernel)));
            (!is_same_kernel, self.finding.about.shape != Some(each.shape))
        })
    }

    /// What the launch's settings came to in the run.
    pub fn shape(&self) -> Option<Shape> {
        self.launched().map(|launch| launch.shape)
    }

    pub fn is_launched_once(&self) -> bool {
        self.launched().is_some_and(|launch| launch.count == 1)
    }

    /// What one of the kernel's parameters was given in the run.
    fn given(&self, parameter: Variable<'a>) -> Option<&'a ArgumentAccount> {
        let (parameters, LaunchAccount { arguments, count, .. }) = (self.kernel()?.0.parameters(), self.launched()?);
        // The account has the first of the launches that are alike, and that may have been for other buffers.
        let is_own = |buffer: &BufferAccount| arguments.contains(&ArgumentAccount::Buffer(buffer.name.clone()));
        (*count == 1 || self.buffer().is_none_or(is_own)).then_some(())?;
        let position = parameters.iter().position(|each| *each == parameter)?;
        arguments.get(position).filter(|_| parameters.len() == arguments.len())
    }

    /// What an expression of the kernel, or one beside the launch, came to in the run.
    pub fn value(&self, expression: Node<'a>) -> Option<u64> {
        let bindings = self.launch().map(|launch| launch.call.bindings()).unwrap_or_default();
        let seen = |node: Node<'a>| {
            let is_node = |(parameter, argument): &&(Variable<'a>, Node<'a>)| {
                node.variable() == Some(*parameter) || argument.reads_as(node) && argument.base() == node.base()
            };
            match self.given(bindings.iter().filter(|(each, _)| each.is_integer()).find(is_node)?.0)? {
                ArgumentAccount::Number(number) => Some(u64::from(*number)),
                _ => None,
            }
        };
        expression.value_given(&seen)
    }

    /// The kernel's parameter that was given this number in the run.
    pub fn count_given(&self, number: u64) -> Option<Variable<'a>> {
        self.kernel()?
            .0
            .parameters()
            .into_iter()
            .find(|each| each.is_integer() && self.value(each.name) == Some(number))
    }

    /// The kernel's parameter that was given the number of elements in the finding's buffer.
    pub fn count_of_buffer(&self) -> Option<Variable<'a>> {
        self.count_given(self.buffer()?.elements())
    }

    /// The buffer that one of the kernel's parameters points to.
    pub fn buffer_of(&self, parameter: Variable<'a>) -> Option<&'a BufferAccount> {
        match self.given(parameter) {
            Some(ArgumentAccount::Buffer(name)) => self.account.buffers.iter().find(|buffer| buffer.name == *name),
            _ => self.account_of(self.launch()?.argument_for(parameter)?),
        }
    }

    /// Whether this variable, of the host or of the kernel, leads to the memory that the finding is about.
    pub fn is_subject(&self, variable: Variable<'a>) -> bool {
        match self.launch().and_then(|launch| launch.argument_for(variable)) {
            Some(argument) => {
                self.is_about(argument.bare().text())
                    || self.buffer_of(variable).is_some_and(|buffer| self.is_about(&buffer.name))
            }
            None => self.is_about(variable.text()),
        }
    }

    /// Whether the finding is about the buffer or variable of this name.
    pub fn is_about(&self, name: &str) -> bool {
        self.finding.about.memory.as_deref() == Some(name)
    }

    pub fn buffer(&self) -> Option<&'a BufferAccount> {
        self.account.buffers.iter().find(|buffer| self.is_about(&buffer.name))
    }

    /// The number of elements in the finding's buffer, as it can be written at `place`.
    pub fn length(&self, place: Node<'a>) -> Option<Node<'a>> {
        // The run shows the size of an element only if some thread used one.
        let parameters = self.kernel()?.0.parameters().into_iter();
        let declared = parameters.filter(|each| self.is_subject(*each)).find_map(|each| width(each.base_type()?));
        let elements = self.buffer().map(|buffer| declared.map_or(buffer.elements(), |each| buffer.bytes / each))?;
        let allocated = self.allocation().and_then(Allocation::length).filter(|length| length.is_usable_at(place));
        allocated.or_else(|| {
            let counts = place.visible().filter(|each| each.is_integer() || each.is_macro()).map(|each| each.name);
            let mut named = self.launch()?.extent(0).into_iter().chain(counts).filter(|own| own.is_usable_at(place));
            named.find(|own| self.value(*own) == Some(elements))
        })
    }

    /// Whether less than half of the finding's buffer is NaN.
    pub fn has_few_nans(&self) -> bool {
        self.buffer().and_then(|buffer| buffer.holds.as_ref()).is_some_and(|holds| holds.nan < holds.examined / 2)
    }

    /// The call that allocated the finding's buffer.
    pub fn allocation(&self) -> Option<Allocation<'a>> {
        let buffer = self.buffer()?;
        let line = self.code.on(buffer.location.as_ref()?);
        let arguments = self.launch().map(|launch| launch.call.arguments()).unwrap_or_default();
        Allocation::all(self.code).filter(|each| line.contains(&each.inner)).min_by_key(|each| {
            let is_passed = arguments.iter().any(|argument| each.is_named_by(*argument));
            (each.pointer.text() != buffer.name, !is_passed)
        })
    }

    /// What became of an allocation in the run.
    pub fn account_of(&self, pointer: Node) -> Option<&'a BufferAccount> {
        self.account.buffers.iter().find(|buffer| buffer.name == pointer.bare().text())
    }

    /// The elements of the finding's buffer that the kernel's lines use, such as `sum[0]` or `*sum`.
    pub fn accesses(&self) -> impl Iterator<Item = Node<'a>> {
        self.in_kernel()
            .filter(|node| node.is("subscript_expression") || node.under("*").is_some())
            .filter(|node| node.base().is_some_and(|variable| self.is_subject(variable)))
    }

    /// The subscripts on the first line: those of the finding's buffer if that can be told, or else all.
    pub fn subscripts(&self) -> Vec<Node<'a>> {
        let all = self.first().filter(|node| node.is("subscript_expression"));
        let (own, others): (Vec<_>, _) = all.partition(|node| node.base().is_some_and(|each| self.is_subject(each)));
        if own.is_empty() { others } else { own }
    }
}

/// The `nodes` of a line, and then the expressions that its local references stand for.
fn with_referents(mut nodes: Vec<Node>) -> Vec<Node> {
    let names = nodes.iter().filter(|node| node.is_name() && node.is_local());
    let referents: Vec<_> = names.filter_map(|name| name.referent()).collect();
    for referent in referents {
        if !nodes.contains(&referent) {
            nodes.extend(referent.descendants());
        }
    }
    nodes
}

/// The `peak` of `ns::peak<float>`.
fn template_name(kernel: &str) -> &str {
    kernel.split('<').next().and_then(|name| name.rsplit("::").next()).unwrap_or(kernel)
}
