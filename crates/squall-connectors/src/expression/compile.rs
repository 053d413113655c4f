//! From the text of an expression to code in which every name is known and no operator guesses.

use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions, ast};
use squall::Fields;

use super::{RECORD, explain, library, operators, time};
use crate::settings::{hint, no_such_field};

/// The compiler recurses once for each operator in a chain, and this bounds its stack.
const MAX_BYTES: usize = 2048;

/// Tells the evaluator to look a filter up by its name.
const UNCACHED: u8 = !0;

self_cell::self_cell! {
    struct Code {
        owner: String,
        #[covariant]
        dependent: Instructions,
    }
}

pub(super) struct Program {
    code: Code,
    /// The fields that it needs.
    pub(super) reads: Vec<String>,
}

impl Program {
    /// A field's whole name stands for that field, even if it is no expression.
    pub(super) fn new(source: &str, fields: &Fields) -> Result<Self, String> {
        let quoted = |name: &str| format!("{RECORD}[{}]", serde_json::Value::from(name));
        Self::compile(source, fields).or_else(|why| {
            if fields.contains(source.trim()) {
                return Self::compile(&quoted(source.trim()), fields);
            }
            let is_bare = |name: &&str| {
                name.contains(|c: char| !c.is_alphanumeric() && c != '_')
                    && source
                        .match_indices(*name)
                        .any(|(at, _)| !source[..at].ends_with(['"', '\'']))
            };
            Err(match fields.iter().filter(is_bare).max_by_key(|name| name.len()) {
                Some(name) => format!("{why}; write the field {name:?} as {}", quoted(name)),
                None => why,
            })
        })
    }

    fn compile(source: &str, fields: &Fields) -> Result<Self, String> {
        let mut reads = Vec::new();
        let code = Code::try_new(source.to_owned(), |source| {
            let mut generator = CodeGenerator::new("expression", source);
            generator.compile_expr(&parse(source)?);
            let mut code = generator.finish().0;
            for at in (0..).take_while(|at| code.get(*at).is_some()) {
                check(&code, at, fields, &mut reads)?;
            }
            for at in 0.. {
                let Some(instruction) = code.get_mut(at) else { break };
                if let Some(filter) = operators::replacement(instruction) {
                    *instruction = Instruction::ApplyFilter(filter, Some(2), UNCACHED);
                }
            }
            Ok::<_, String>(code)
        })?;
        reads.sort();
        reads.dedup();
        Ok(Self { code, reads })
    }

    pub(super) fn source(&self) -> &str {
        self.code.borrow_owner()
    }

    pub(super) fn code(&self) -> &Instructions<'_> {
        self.code.borrow_dependent()
    }

    pub(super) fn ends_in_string_filter(&self) -> bool {
        matches!(parse(self.source()), Ok(ast::Expr::Filter(filter)) if filter.name == "string")
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(parse(self.source()), Ok(ast::Expr::List(_)))
    }

    /// The field, if the expression is no more than its name.
    pub(super) fn only_field(&self) -> Option<&str> {
        self.reads.first().map(String::as_str).filter(|name| {
            matches!(self.code().get(0), Some(Instruction::Lookup(only)) if only == name)
                && self.code().get(1).is_none()
        })
    }
}

pub(super) fn parse(source: &str) -> Result<ast::Expr<'_>, String> {
    if source.len() > MAX_BYTES {
        return Err(format!("an expression may have at most {MAX_BYTES} bytes"));
    }
    machinery::parse_expr(source).map_err(|error| {
        let rest = error.range().and_then(|range| source.get(range.start..));
        let place = match rest.map(str::trim).filter(|rest| !rest.is_empty()) {
            Some(rest) => format!("at `{rest:.20}`"),
            None => "at the end".to_owned(),
        };
        let habits = [
            ("{{", "write the expression without {{ }}"),
            ("&&", "write and for &&"),
            ("||", "write or for ||"),
            (" = ", "write == to compare"),
            ("\\", "double each backslash in a string"),
        ];
        let habit = habits.into_iter().find(|(sign, _)| source.contains(sign));
        let fix = habit.map(|(_, fix)| format!("; {fix}")).unwrap_or_default();
        format!("syntax error {place}: {}{fix}", explain(&error))
    })
}

fn check(
    code: &Instructions,
    at: u32,
    fields: &Fields,
    reads: &mut Vec<String>,
) -> Result<(), String> {
    let known = |kind: &str, name: &str, names: Vec<&str>| match names.contains(&name) {
        true => Ok(()),
        false => Err(format!("there is no {kind} {name:?}; {}", hint(name, names))),
    };
    let mut read = |name: &str| {
        reads.push(name.to_owned());
        fields.contains(name).then_some(()).ok_or_else(|| no_such_field(name, fields))
    };
    match code.get(at) {
        Some(Instruction::Lookup(name)) if fields.contains(name) => read(name),
        Some(Instruction::Lookup(library::NULL)) => Ok(()),
        Some(Instruction::Lookup(RECORD)) => match key_after(code, at) {
            Some(name) => read(name),
            None => fields.iter().try_for_each(read),
        },
        Some(Instruction::Lookup(name)) => read(name),
        Some(Instruction::ApplyFilter(name, ..)) => {
            known("filter", name, library::filter_names())?;
            time::check_constants(name, code, at)
        }
        Some(Instruction::PerformTest(name, ..)) => known("test", name, library::TESTS.to_vec()),
        Some(Instruction::CallFunction(name, _) | Instruction::CallMethod(name, _))
            if library::filter_names().contains(name) =>
        {
            Err(format!("{name} is a filter; write it after its value, as in x | {name}"))
        }
        Some(Instruction::CallFunction(name, _)) => known("function", name, vec![library::NOW]),
        Some(Instruction::CallMethod(name, _)) => Err(format!(
            "values have no methods, such as {name:?}; use a filter, as in x | lower, or a test, \
             as in x is startingwith(\"a\")"
        )),
        Some(Instruction::CallObject(_)) => Err("only a function can be called".to_owned()),
        Some(Instruction::CompareAndPreserve(_)) => {
            Err("comparisons cannot be chained; write a < b and b < c".to_owned())
        }
        _ => Ok(()),
    }
}

/// The constant key with which the value that is loaded `at` is indexed at once.
fn key_after<'a>(code: &'a Instructions, at: u32) -> Option<&'a str> {
    match (code.get(at + 1)?, code.get(at + 2)) {
        (Instruction::GetAttr(key), _) => Some(key),
        (Instruction::LoadConst(key), Some(Instruction::GetItem)) => key.as_str(),
        _ => None,
    }
}
