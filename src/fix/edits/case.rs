//! A finding beside the syntax that it points at.

use crate::evidence::Shape;
use crate::findings::{Account, BufferAccount, Finding, Label};
use crate::fix::source::Edit;
use crate::fix::syntax::{Allocation, Code, Kernel, Launch, Node};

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
}

impl<'a> Case<'a> {
    pub fn new(code: &'a Code<'a>, finding: &'a Finding, account: &'a Account) -> Self {
        Self { code, finding, account, lines: finding.locations.iter().map(|label| code.on(&label.location)).collect() }
    }

    /// The syntax on the line to look at first.
    pub fn first(&self) -> impl Iterator<Item = Node<'a>> {
        self.lines.iter().take(1).flatten().copied()
    }

    /// The syntax on all the lines.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.lines.iter().flatten().copied()
    }

    /// One statement for each line.
    pub fn statements(&self) -> impl Iterator<Item = Node<'a>> {
        self.lines.iter().filter_map(|line| {
            let statements = || line.iter().copied().filter(|node| node.statement() == Some(*node));
            statements().find(|node| node.is_simple_statement()).or_else(|| statements().next())
        })
    }

    pub fn launch(&self) -> Option<Launch<'a>> {
        self.nodes().find_map(Launch::of)
    }

    pub fn kernel(&self) -> Option<Kernel<'a>> {
        self.launch()?.kernel()
    }

    /// The syntax on those lines that lie in the kernel.
    pub fn in_kernel(&self) -> impl Iterator<Item = Node<'a>> {
        let kernel = self.kernel();
        self.nodes().filter(move |node| kernel.is_some_and(|kernel| kernel.0.holds(*node)))
    }

    /// What the launch's settings came to in the run.
    pub fn shape(&self) -> Option<Shape> {
        let (label, _) = self.labelled().find(|(_, line)| line.iter().any(|node| Launch::of(*node).is_some()))?;
        let launch = self.account.launches.iter().find(|launch| launch.location.as_ref() == Some(&label.location));
        launch.map(|launch| launch.shape)
    }

    fn labelled(&self) -> impl Iterator<Item = (&Label, &Vec<Node<'a>>)> {
        self.finding.locations.iter().zip(&self.lines)
    }

    /// Whether the finding is about the buffer or variable of this name.
    pub fn is_about(&self, name: &str) -> bool {
        self.finding.names().any(|each| each == name)
    }

    pub fn buffer(&self) -> Option<&'a BufferAccount> {
        self.account.buffers.iter().find(|buffer| self.is_about(&buffer.name))
    }

    /// The call that allocated the finding's buffer.
    pub fn allocation(&self) -> Option<Allocation<'a>> {
        let buffer = self.buffer()?;
        let on_line = self.code.on(buffer.location.as_ref()?).into_iter().filter_map(Allocation::of);
        on_line.min_by_key(|allocation| allocation.pointer.text() != buffer.name)
    }

    /// What became of an allocation in the run.
    pub fn account_of(&self, pointer: Node) -> Option<&'a BufferAccount> {
        self.account.buffers.iter().find(|buffer| buffer.name == pointer.bare().text())
    }

    /// The elements of the finding's buffer that the kernel's lines use, such as `sum[0]` or `*sum`.
    pub fn accesses(&self) -> impl Iterator<Item = Node<'a>> {
        let launch = self.launch();
        let is_of_buffer = move |node: &Node<'a>| {
            node.base().is_some_and(|variable| {
                let argument = launch.and_then(|launch| launch.argument_for(variable));
                self.is_about(argument.map_or(variable.text(), |argument| argument.bare().text()))
            })
        };
        self.in_kernel()
            .filter(|node| node.is("subscript_expression") || node.under("*").is_some())
            .filter(is_of_buffer)
    }
}
