//! Reads the name of an allocation's pointer from the source of the calls that led to it.

/// How many lines a call, or the rest of a wrapper, may take.
const REACH: usize = 16;

/// The source from the line of a call to the end of its function, or a little way.
pub struct Site {
    text: String,
    /// How many other allocations stand before this one on its line.
    earlier: usize,
}

/// What one site says.
#[derive(Debug, PartialEq, Eq)]
enum Reading {
    /// The name under which the program keeps the pointer.
    Kept(String),
    /// A wrapper's own name for it, for which its caller may have a better.
    Passing(String),
    /// The object whose constructor allocates.
    Object(String),
}

/// `sites` are the user's frames, innermost first.
pub fn of_pointer(sites: impl Iterator<Item = Site>) -> Option<String> {
    let (mut sites, mut best) = (sites.enumerate(), None);
    while let Some((depth, site)) = sites.next() {
        match site.read(depth > 0) {
            Some(Reading::Object(name)) => return Some(name),
            Some(Reading::Kept(name)) => {
                // One constructor may be called from another's initialisers.
                let caller = sites.find(|(_, caller)| caller.is_statement_of_its_own());
                return Some(match caller.and_then(|(_, caller)| caller.read(true)) {
                    Some(Reading::Object(object)) => format!("{object}.{name}"),
                    _ => name,
                });
            }
            Some(Reading::Passing(name)) => best = Some(name),
            // A constructor's initialiser or a `return` names nothing, but its caller may.
            None if depth < 2 && !site.is_statement_of_its_own() => {}
            None => break,
        }
    }
    best
}

impl Site {
    pub fn new(source: &str, line: usize, earlier: usize) -> Self {
        let lines = source.lines().skip(line.saturating_sub(1)).take(REACH).take_while(|line| !line.starts_with('}'));
        let code: Vec<_> = lines.map(|line| line.split("//").next().unwrap_or_default()).collect();
        Self { text: code.join("\n"), earlier }
    }

    fn line(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    fn is_statement_of_its_own(&self) -> bool {
        !self.line().contains("return") && self.line().trim_end().ends_with(';')
    }

    /// `wraps` when the call leads to more of the user's code, and not straight into a library.
    fn read(&self, wraps: bool) -> Option<Reading> {
        let calls = self.line().match_indices('(').filter_map(|(open, _)| self.read_call(open, wraps));
        calls.take(self.earlier + 1).last().or_else(|| {
            let (declaration, _) = self.line().split_once('=').filter(|(left, _)| left.contains("device_vector<"))?;
            self.reading(split_name(declaration.trim_end()).1)
        })
    }

    /// The call, or the declaration with a constructor, whose bracket opens at `open`.
    fn read_call(&self, open: usize, wraps: bool) -> Option<Reading> {
        let (before, callee) = split_name(without_template(self.text[..open].trim_end()));
        let before = before.trim_end_matches(|c| c == ':' || c == '.' || is_in_name(c)).trim_end();
        let argument = first_argument(&self.text[open + 1..]);
        let address_of = argument.strip_prefix('&').map(unbracketed);
        let allocates = callee.to_lowercase().contains("alloc");
        match callee {
            "" | "sizeof" | "if" | "for" | "while" | "malloc" | "calloc" => None,
            "cudaHostRegister" => self.reading(address_of.unwrap_or(argument)),
            _ if callee.starts_with("cuda") && !allocates => None,
            _ if !allocates && ["cudaMalloc", "cudaHostAlloc"].iter().any(|call| self.line().contains(call)) => None,
            _ if callee.starts_with("cuda") && address_of.is_none() => {
                is_pointer(argument).then(|| Reading::Passing(argument.into()))
            }
            // A macro that checks the result of the call inside it.
            _ if argument.contains('(') && argument.contains("cuda") => None,
            _ if !allocates && self.declares(before) => Some(Reading::Object(callee.into())),
            _ if allocates || wraps => self.reading(address_of.or(assigned(before)).or(allocates.then_some(argument))?),
            _ => None,
        }
    }

    fn reading(&self, name: &str) -> Option<Reading> {
        let reading = if self.hands_on(name) { Reading::Passing } else { Reading::Kept };
        is_pointer(name).then(|| reading(name.into()))
    }

    /// Whether a name after `before` is a variable being declared, as in `device_vector<int> d(n), e(n);`.
    fn declares(&self, before: &str) -> bool {
        let follows_type = before.ends_with(|c| c == '>' || is_in_name(c)) && !before.ends_with("->");
        let in_list = before.ends_with("),") && before.matches('(').count() == before.matches(')').count();
        (follows_type || in_list)
            && !["return", "new", "else"].contains(&split_name(before).1)
            && self.is_statement_of_its_own()
    }

    /// Whether the function returns the pointer, or keeps it in a member of a class.
    fn hands_on(&self, name: &str) -> bool {
        let is_returned = |value: &str| split_name(value.trim_end_matches(')')).1 == name;
        let mut returns = self.text.split("return ").skip(1).filter_map(|rest| rest.split(';').next());
        let is_member = name.ends_with('_') || name.starts_with("this->") || name.starts_with("m_");
        returns.any(is_returned) || is_member || ["p", "ptr", "pointer"].contains(&name)
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Splits off the identifier at the end.
fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_in_name).len())
}

fn is_pointer(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| is_in_name(c) || "[].->".contains(c))
}

fn without_template(callee: &str) -> &str {
    callee.strip_suffix('>').and_then(|callee| callee.rsplit_once('<')).map_or(callee, |(name, _)| name)
}

/// What is assigned to, if `before` ends in `=` and perhaps a cast.
fn assigned(before: &str) -> Option<&str> {
    let uncast = before.strip_suffix("*)").and_then(|cast| cast.rsplit_once('(')).map_or(before, |(rest, _)| rest);
    let target = uncast.trim_end().strip_suffix('=')?.trim_end();
    target.rsplit([' ', '*', '&', '(', '\t', ',']).next()
}

/// The first argument in `arguments`, without a cast.
fn first_argument(arguments: &str) -> &str {
    let mut depth = 0;
    let ends = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth < 0 || (depth == 0 && character == ',')
    };
    let argument = arguments.split(ends).next().unwrap_or_default().trim();
    if let Some((cast, inner)) = argument.split_once(">(")
        && cast.contains("_cast<")
    {
        return inner.strip_suffix(')').unwrap_or(inner).trim();
    }
    match argument.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((cast, rest)) if cast.contains('*') => unbracketed(rest),
        _ => argument,
    }
}

fn unbracketed(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).map_or(text, str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(frames: &[&str]) -> Option<String> {
        of_pointer(frames.iter().map(|source| Site::new(source, 1, 0)))
    }

    #[test]
    fn a_direct_call_names_its_first_argument() {
        for (line, expected) in [
            ("cudaMalloc((void**)&d_in, n * sizeof(float));", "d_in"),
            ("CHECK(cudaMallocManaged( (void **) & x, f(a, b)));", "x"),
            ("cudaError_t e = cudaMalloc(reinterpret_cast<void **>(&m.rows[i]), 4);", "m.rows[i]"),
            ("if (cudaMallocHost<float>(\n    &staging, 4) != cudaSuccess) return 1;", "staging"),
            ("cudaMalloc((void **)&(s->data), 4);", "s->data"),
            ("cudaHostRegister(table, 4, 0);", "table"),
            ("int main() { float *d; cudaMalloc(&d, 4);", "d"),
            ("DEVICE_ALLOC(d_out, n);", "d_out"),
            ("thrust::device_vector<int> keys(n);", "keys"),
            ("thrust::device_vector<int> copy = on_host;", "copy"),
        ] {
            assert_eq!(name(&[line, "int ok = run();"]).as_deref(), Some(expected), "{line}");
        }
    }

    #[test]
    fn a_wrapper_takes_its_callers_name() {
        assert_eq!(name(&["cudaMalloc(&d, n);\n    return d;\n}", "float *d_a = upload<float>(a);"]).unwrap(), "d_a");
        assert_eq!(name(&["cudaMalloc(out, n);", "make(&d_b, 4);"]).unwrap(), "d_b");
        assert_eq!(name(&["cudaMalloc(&data_, n);", "Buffer<int> sums(n);"]).unwrap(), "sums");
        assert_eq!(
            name(&["cudaMalloc(&rows, n);", "Matrix(int n, int v) : Matrix(n) {", "Matrix a(n, 0);"]).unwrap(),
            "a.rows"
        );
        assert_eq!(name(&["cudaMalloc(&p, n);", "test();"]).unwrap(), "p");
        assert_eq!(name(&["int sum = thrust::reduce(d.begin(), d.end());", "int ok = run();"]), None);
    }

    #[test]
    fn allocations_on_one_line_are_told_apart() {
        let line = "CHECK(cudaMalloc(&a, sizeof(int))); CHECK(cudaMalloc(&b, 4));";
        assert_eq!([0, 1].map(|earlier| of_pointer([Site::new(line, 1, earlier)].into_iter()).unwrap()), ["a", "b"]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_line_can_be_read(line in r"(cudaMalloc|return |_cast<|[a-cé()<>&*=,;. \n]){0,30}") {
            proptest::prop_assert!(name(&[&line]).is_none_or(|name| line.contains(&name)));
        }
    }
}
