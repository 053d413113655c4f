//! The Java objects of a Flux file that have a counterpart here.

use std::collections::HashMap;

use squall::DEFAULT_STREAM;

use super::{java_advice, keys, native_command};
use crate::definition::Diagnostics;
use crate::definition::model::{Code, Located, Role, Settings, Shell};
use crate::suggest::hint;
use crate::yaml::{Node, Problem};

pub const KEYS: &[&str] =
    &["constructorArgs", "configMethods", "properties", "factory", "factoryArgs"];

pub const SHELL_SPOUT: &str = "org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
pub const SHELL_BOLT: &str = "org.apache.storm.flux.wrappers.bolts.FluxShellBolt";
pub const LOG_BOLT: &str = "org.apache.storm.flux.wrappers.bolts.LogInfoBolt";
const FIELDS: [&str; 2] = ["org.apache.storm.tuple.Fields", "backtype.storm.tuple.Fields"];
const PARTIAL_KEY: [&str; 2] =
    ["org.apache.storm.grouping.PartialKeyGrouping", "backtype.storm.grouping.PartialKeyGrouping"];

/// Each method of a shell component, with its arguments.
const METHODS: [(&str, &[&str]); 6] = [
    ("setDefaultStream", &["[fields]"]),
    ("setNamedStream", &["name", "[fields]"]),
    ("addComponentConfig", &["key", "value"]),
    ("setComponentConfig", &["{key: value}"]),
    ("setEnv", &["{name: value}"]),
    ("changeChildCWD", &["true or false"]),
];

/// Flux's `components`, by id: the names in each `Fields`, and none for a class that was refused.
#[derive(Default)]
pub struct Objects(HashMap<String, Vec<Node>>);

impl Objects {
    pub fn add(&mut self, root: &Node, overrides: bool, diagnostics: &mut Diagnostics) {
        let objects = root.get("components").and_then(|list| diagnostics.keep(list.list()));
        for object in objects.unwrap_or_default() {
            let names = class_of(object).and_then(|class| match FIELDS.contains(&class.text()?) {
                true => {
                    Ok(arguments(object)?.iter().flat_map(Node::one_or_more).cloned().collect())
                }
                false => Err(class.at.problem(java_advice::for_object(class.text()?))),
            });
            let names = diagnostics.keep(names).unwrap_or_default();
            let id = keys::required(object, "a component", "id").and_then(Node::text);
            if let Some(id) =
                diagnostics.keep(id).filter(|id| overrides || !self.0.contains_key(*id))
            {
                self.0.insert(id.to_owned(), names);
            }
        }
    }

    /// The names in a list of fields, or in the `Fields` that `{ref: id}` points to.
    fn field_names<'a>(&'a self, argument: &'a Node) -> Result<&'a [Node], Problem> {
        let Some(reference) = argument.get("ref") else { return Ok(argument.one_or_more()) };
        let id = reference.text()?;
        self.0.get(id).map(Vec::as_slice).ok_or_else(|| {
            let mut known = Vec::from_iter(self.0.keys().map(String::as_str));
            known.sort_unstable();
            reference.at.problem(format!("\"components\" has no {id:?}; {}", hint(id, known)))
        })
    }

    fn fields(&self, argument: &Node) -> Result<Vec<String>, Problem> {
        self.field_names(argument)?.iter().map(Node::read).collect()
    }

    /// The fields of a `customClass`, which must be Storm's partial key grouping.
    pub fn partial_key<'a>(&'a self, object: &'a Node) -> Result<&'a [Node], Problem> {
        let class = class_of(object)?;
        if !PARTIAL_KEY.contains(&class.text()?) {
            return Err(class.at.problem(java_advice::for_grouping(class.text()?)));
        }
        match arguments(object)? {
            [] => Ok(&[]),
            [fields] => self.field_names(fields),
            [_, extra, ..] => {
                Err(extra.at.problem("PartialKeyGrouping takes only its fields here"))
            }
        }
    }
}

fn class_of(object: &Node) -> Result<&Node, Problem> {
    keys::required(object, "an object", "className")
}

fn arguments(object: &Node) -> Result<&[Node], Problem> {
    object.get("constructorArgs").map_or(Ok(&[]), Node::list)
}

pub fn component(
    node: &Node,
    role: Role,
    objects: &Objects,
    config: &mut Settings,
    diagnostics: &mut Diagnostics,
) -> Option<Code> {
    let class = diagnostics.keep(class_of(node))?;
    let problem = match (diagnostics.keep(class.text())?, role) {
        (SHELL_SPOUT, Role::Spout) | (SHELL_BOLT, Role::Bolt) => {
            return shell(node, objects, config, diagnostics).map(Code::Shell);
        }
        (LOG_BOLT, Role::Bolt) => {
            match KEYS.iter().find_map(|key| node.get(key)?.one_or_more().first()) {
                Some(argument) => argument.at.problem("LogInfoBolt takes no arguments or settings"),
                None => return Some(Code::LogInfo),
            }
        }
        (SHELL_SPOUT, Role::Bolt) => class.at.problem("this is a spout; list it under \"spouts\""),
        (SHELL_BOLT | LOG_BOLT, Role::Spout) => {
            class.at.problem("this is a bolt; list it under \"bolts\"")
        }
        (other, _) => class.at.problem(java_advice::for_component(other, role)),
    };
    diagnostics.keep(Err(problem))
}

fn shell(
    node: &Node,
    objects: &Objects,
    config: &mut Settings,
    diagnostics: &mut Diagnostics,
) -> Option<Shell> {
    let before = diagnostics.error_count();
    let mut target = Target { shell: Shell::default(), config, objects };
    diagnostics.keep(target.construct(node));
    let mut items =
        |key| node.get(key).and_then(|n| diagnostics.keep(n.list())).unwrap_or_default();
    let [properties, methods] = ["properties", "configMethods"].map(&mut items);
    for property in properties {
        if keys::check(property, "a property", &["name", "value", "ref"], diagnostics) {
            diagnostics.keep(target.set(property));
        }
    }
    for method in methods {
        if keys::check(method, "a config method", &["name", "args"], diagnostics) {
            diagnostics.keep(keys::required(method, "a config method", "name").and_then(|name| {
                target.call(name.text()?, name, method.get("args").map_or(Ok(&[][..]), Node::list)?)
            }));
        }
    }
    (diagnostics.error_count() == before).then_some(target.shell)
}

/// A shell component as its constructor and methods are applied to it.
struct Target<'a> {
    shell: Shell,
    config: &'a mut Settings,
    objects: &'a Objects,
}

impl Target<'_> {
    fn construct(&mut self, node: &Node) -> Result<(), Problem> {
        if let Some(factory) = node.get("factory").or(node.get("factoryArgs")) {
            return Err(factory
                .at
                .problem("a shell component has no factory; use constructorArgs"));
        }
        let (command, fields) = match arguments(node)? {
            [command] if command.list().is_ok() => (command, None),
            [command, fields] if command.list().is_ok() => (command, Some(fields)),
            _ => {
                return Err(node.get("constructorArgs").unwrap_or(node).at.problem(
                    "a shell component needs constructorArgs: [[program, arguments...], [fields...]]",
                ));
            }
        };
        self.shell.argv = native_command::argv(command)?;
        fields.map_or(Ok(()), |fields| self.declare(DEFAULT_STREAM, fields))
    }

    fn set(&mut self, property: &Node) -> Result<(), Problem> {
        let name = keys::required(property, "a property", "name")?;
        let setter = |method: &str| {
            method
                .strip_prefix("set")
                .zip(name.as_text())
                .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        let Some((method, _)) = METHODS.iter().find(|(method, _)| setter(method)) else {
            let (text, known) = (name.text()?, ["defaultStream", "componentConfig", "env"]);
            let hint = hint(text, known);
            return Err(name
                .at
                .problem(format!("a shell component has no property {text:?}; {hint}")));
        };
        let value = match property.entry("ref") {
            Some(_) => property,
            None => keys::required(property, "a property", "value")?,
        };
        self.call(method, name, std::slice::from_ref(value))
    }

    fn call(&mut self, method: &str, name: &Node, arguments: &[Node]) -> Result<(), Problem> {
        match (method, arguments) {
            ("setDefaultStream", [fields]) => self.declare(DEFAULT_STREAM, fields)?,
            ("setNamedStream", [stream, fields]) => self.declare(stream.text()?, fields)?,
            ("addComponentConfig", [key, value]) => {
                let setting = Located { value: value.to_value(), at: key.at };
                self.config.insert(key.text()?.to_owned(), setting);
            }
            ("setComponentConfig", [map]) => *self.config = keys::settings(map)?,
            ("setEnv", [map]) => {
                self.shell.env = native_command::environment(map)?;
                // Storm adds to this one variable, and replaces the others.
                if let (Some(path), Ok(inherited)) =
                    (self.shell.env.get_mut("PATH"), std::env::var("PATH"))
                {
                    *path = format!("{inherited}:{path}");
                }
            }
            ("changeChildCWD", [flag]) => self.shell.keeps_directory = !flag.read::<bool>()?,
            _ => {
                return Err(name.at.problem(
                    match METHODS.iter().find(|(known, _)| *known == method) {
                        Some((_, wanted)) => {
                            format!("{method} needs args: [{}]", wanted.join(", "))
                        }
                        None => {
                            let hint = hint(method, METHODS.map(|(known, _)| known));
                            format!("a shell component has no method {method:?}; {hint}")
                        }
                    },
                ));
            }
        }
        Ok(())
    }

    fn declare(&mut self, stream: &str, fields: &Node) -> Result<(), Problem> {
        self.shell.streams.insert(stream.to_owned(), self.objects.fields(fields)?);
        Ok(())
    }
}
