//! What the command promises, for `cargo xtask api`.

use std::path::Path;

use clap::{Arg, Command, CommandFactory};

pub fn write(name: &str, lines: impl IntoIterator<Item = String>) {
    let folder = std::env::var_os("SQUALL_LISTINGS").expect("run `cargo xtask api`");
    std::fs::write(Path::new(&folder).join(name), Vec::from_iter(lines).join("\n")).unwrap();
}

#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn commands() {
    let (mut command, mut lines) = (crate::Arguments::command(), Vec::new());
    command.build();
    list(&command, "squall", &mut lines);
    write("commands.txt", lines);
}

#[test]
#[ignore = "not a test: `cargo xtask api` runs it"]
fn config_keys() {
    let keys = squall::internal::CONFIG_KEYS.iter().chain([&crate::definition::pystorm_logs::KEY]);
    write("config-keys.txt", keys.map(ToString::to_string));
}

fn list(command: &Command, path: &str, lines: &mut Vec<String>) {
    lines.push(path.to_owned());
    lines.extend(command.get_all_aliases().map(|alias| format!("{path}, also {alias}")));
    let is_inherited = |argument: &Arg| argument.is_global_set() && path != "squall";
    let is_own = |it: &&Arg| !it.is_hide_set() && it.get_id() != "help" && !is_inherited(it);
    for argument in command.get_arguments().filter(is_own) {
        let name = match (argument.get_long(), argument.get_short()) {
            (Some(long), _) => format!("--{long}"),
            (None, Some(short)) => format!("-{short}"),
            (None, None) => format!("argument {}", argument.get_index().unwrap()),
        };
        lines.extend(facts(argument).iter().map(|fact| format!("{path} {name}{fact}")));
    }
    for child in command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        list(child, &format!("{path} {}", child.get_name()), lines);
    }
}

fn facts(argument: &Arg) -> Vec<String> {
    let takes_value = argument.get_action().takes_values();
    let value = if takes_value && !argument.is_positional() { " VALUE" } else { "" };
    let required = if argument.is_required_set() { ", required" } else { "" };
    let mut facts = vec![format!("{value}{required}")];
    facts.extend(argument.get_long().and(argument.get_short()).map(|it| format!(", also -{it}")));
    facts.extend(
        argument.get_all_aliases().into_iter().flatten().map(|it| format!(", also --{it}")),
    );
    if matches!(argument.get_action(), clap::ArgAction::Append) {
        facts.push(", any number".to_owned());
    }
    if argument.is_global_set() {
        facts.push(", with any command".to_owned());
    }
    if takes_value {
        let (defaults, choices) = (argument.get_default_values(), argument.get_possible_values());
        facts.extend(defaults.iter().map(|it| format!(", by default {}", it.display())));
        facts.extend(choices.iter().map(|it| format!(", may be {}", it.get_name())));
    }
    facts
}
