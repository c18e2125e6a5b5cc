//! Parses a module: its header, variables and functions.

mod body;
mod constants;
mod lines;
mod scopes;
mod tokens;
mod variables;

use body::{BodyParser, Mnemonics};
use lines::Lines;
use rustc_hash::FxHashMap;
use scopes::{Globals, Scopes};
use tokens::{Parsed, Token, Tokens};

use super::{Directive, Function, Linkage, Module, Operand, StateSpace, Variable, analysis, compound, exits};
use crate::evidence::Location;

/// How deeply scopes, expressions and initialisers may nest.
const MAX_DEPTH: usize = 64;

struct Parser<'t> {
    tokens: Tokens<'t>,
    lines: Lines<'t>,
    mnemonics: Mnemonics<'t>,
    globals: Globals<'t>,
    /// The place of each name in the module's variables or functions.
    places: FxHashMap<&'t str, usize>,
    module: Module,
    /// Whether the code can make an address in another block's shared memory.
    maps_addresses: bool,
}

pub(super) fn parse<'t>(text: &'t str, locate: &'t dyn Fn(&str, u32) -> Option<Location>) -> Parsed<Module> {
    // An embedded text ends in NULs, and an edited one may start with a byte order mark.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
    let mut tokens = Tokens::new(text);
    let module = header(&mut tokens)?;
    let lines = Lines::new(text, locate);
    let (mnemonics, globals, places) = Default::default();
    let mut parser =
        Parser { tokens, lines, mnemonics, globals, places, module, maps_addresses: text.contains("mapa.") };
    while parser.tokens.token != Token::End {
        parser.item()?;
    }
    Ok(parser.module)
}

fn header(tokens: &mut Tokens<'_>) -> Parsed<Module> {
    if !tokens.take(Token::Dotted("version")) {
        return Err(tokens.unexpected("`.version`"));
    }
    let version = tokens.read(|token| {
        let Token::Number(text) = token else { return None };
        let (major, minor) = text.split_once('.')?;
        let minor: u32 = minor.parse().ok().filter(|&minor| minor < 10)?;
        Some(u32::from(major.parse::<u8>().ok()?) * 10 + minor)
    });
    let version = version.ok_or_else(|| tokens.unexpected("a version"))?;
    if !tokens.take(Token::Dotted("target")) {
        return Err(tokens.unexpected("`.target`"));
    }
    let target = tokens.word()?.into();
    // What follows is `debug`, which would be untrue of the printed text.
    while tokens.eat(',') {
        tokens.word()?;
    }
    Ok(Module { version, target, variables: Vec::new(), functions: Vec::new(), analyses: Default::default() })
}

impl<'t> Parser<'t> {
    fn item(&mut self) -> Parsed<()> {
        let linkage = self.tokens.keyword();
        if let Some(space) = self.tokens.keyword() {
            return self.variables(linkage, space);
        }
        match self.tokens.token {
            Token::Dotted(kind @ ("entry" | "func")) => self.function(linkage, kind == "entry")?,
            Token::Dotted("alias") => self.alias()?,
            Token::Dotted("file") => self.tokens.skip_line(),
            Token::Dotted("section") => _ = self.tokens.through('}')?,
            Token::Dotted("pragma") | Token::Mark(';') => _ = self.tokens.through(';')?,
            Token::Dotted("address_size") => {
                self.tokens.advance();
                if self.tokens.count()? != 64 {
                    return Err(self.tokens.error("only 64-bit addresses are supported"));
                }
            }
            _ => return Err(self.tokens.unexpected("a variable or a function")),
        }
        Ok(())
    }

    /// Makes `name` mean `operand`, and returns its place if it was declared before.
    fn declare(&mut self, name: &'t str, operand: Operand, next: usize) -> Parsed<Option<usize>> {
        match self.globals.insert(name, operand.clone()) {
            Some(earlier) if earlier == operand => Ok(self.places.get(name).copied()),
            Some(_) => Err(self.tokens.error(format!("`{name}` is both a variable and a function"))),
            None => Ok(self.places.insert(name, next)),
        }
    }

    fn variables(&mut self, linkage: Option<Linkage>, space: StateSpace) -> Parsed<()> {
        let qualifiers = self.tokens.qualifiers()?;
        loop {
            let name = self.tokens.name()?;
            let variable = self.tokens.variable(name, linkage, space, qualifiers)?;
            match self.declare(name, Operand::Variable(variable.name.clone()), self.module.variables.len())? {
                Some(_) if linkage == Some(Linkage::Extern) => {}
                Some(place) => self.module.variables[place] = variable,
                None => self.module.variables.push(variable),
            }
            if !self.tokens.eat(',') {
                return self.tokens.expect(';');
            }
        }
    }

    /// A list of parameters or return values, if one is in view, with their names as written.
    fn formals(&mut self) -> Parsed<(Vec<&'t str>, Vec<Variable>)> {
        let (mut names, mut formals) = (Vec::new(), Vec::new());
        if self.tokens.eat('(') {
            while !self.tokens.eat(')') {
                if !names.is_empty() {
                    self.tokens.expect(',')?;
                }
                let space = self.tokens.keyword().ok_or_else(|| self.tokens.unexpected("a parameter"))?;
                let qualifiers = self.tokens.qualifiers()?;
                let name = self.tokens.name()?;
                names.push(name);
                formals.push(self.tokens.variable(name, None, space, qualifiers)?);
            }
        }
        Ok((names, formals))
    }

    fn directives(&mut self) -> Parsed<Vec<Directive>> {
        let mut directives = Vec::new();
        while let Token::Dotted(name) = self.tokens.token {
            if name == "pragma" {
                self.tokens.through(';')?;
                continue;
            }
            self.tokens.advance();
            let mut values = Vec::new();
            while matches!(self.tokens.token, Token::Number(_)) {
                values.push(self.tokens.count()?);
                self.tokens.eat(',');
            }
            directives.push(Directive { name: name.into(), values });
        }
        Ok(directives)
    }

    fn function(&mut self, linkage: Option<Linkage>, entry: bool) -> Parsed<()> {
        self.tokens.advance();
        if self.tokens.take(Token::Dotted("attribute")) {
            self.tokens.attribute()?;
        }
        let (return_names, returns) = self.formals()?;
        let name = self.tokens.name()?;
        let (parameter_names, parameters) = self.formals()?;
        let directives = self.directives()?;
        let mut function = Function { name: name.into(), linkage, entry, returns, parameters, directives, body: None };
        let earlier = self.declare(name, Operand::Function(function.name.clone()), self.module.functions.len())?;
        if !self.tokens.eat(';') {
            let mut scopes = Scopes::new(&self.globals);
            let formals = function.returns.iter_mut().chain(&mut function.parameters);
            for (name, formal) in return_names.into_iter().chain(parameter_names).zip(formals) {
                scopes.declare_formal(name, formal);
            }
            let Self { tokens, lines, mnemonics, .. } = self;
            let mut body = BodyParser { tokens, lines, mnemonics, scopes }.parse()?;
            if entry {
                exits::separate(&mut body);
            }
            compound::spell_out(&mut body, self.maps_addresses);
            analysis::add_shadows(&function, &mut body, &self.module.variables);
            function.body = Some(body);
        }
        match earlier {
            Some(_) if function.body.is_none() => {}
            Some(place) => self.module.functions[place] = function,
            None => self.module.functions.push(function),
        }
        Ok(())
    }

    /// Makes an alias a copy of the function that it stands for.
    fn alias(&mut self) -> Parsed<()> {
        self.tokens.advance();
        let alias = self.known_function()?;
        self.tokens.expect(',')?;
        let original = self.known_function()?;
        let functions = &mut self.module.functions;
        functions[alias] = Function { name: functions[alias].name.clone(), ..functions[original].clone() };
        self.tokens.expect(';')
    }

    fn known_function(&mut self) -> Parsed<usize> {
        let name = self.tokens.word()?;
        match self.globals.get(name) {
            Some(Operand::Function(_)) => Ok(self.places[name]),
            _ => Err(self.tokens.error(format!("`{name}` is not a function"))),
        }
    }
}
