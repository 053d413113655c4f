//! Keeps what a YAML topology took from the environment out of its description.
//!
//! Nimbus stores descriptions and shows them. Connector settings are in none, but `config` and the
//! commands of components are. So there each value of a `${ENV-NAME}` becomes its placeholder
//! again. Workers are not affected, since each reads the file itself.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use squall::internal::Description;

/// A shorter value is replaced only where it is the whole text.
const SHORTEST_PART: usize = 4;
/// No larger file can be part of a topology.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each value and its placeholder, the longest first.
type Filled = Vec<(String, String)>;

pub(super) fn restore(description: Description, files: &Path) -> Result<Description, String> {
    let filled = filled_in(files);
    if filled.is_empty() {
        return Ok(description);
    }
    let restored = serde_json::to_value(description).and_then(|mut json| {
        restore_config(&mut json["config"], &filled);
        for kind in ["spout", "bolt", "state_spout"] {
            let components = json["spec"][format!("{kind}s")].as_object_mut();
            for component in components.into_iter().flat_map(|all| all.values_mut()) {
                restore_config(&mut component["common"]["config"], &filled);
                // Code that is not a shell command is a bare name.
                if let Some(object) =
                    component.get_mut(format!("{kind}_object")).filter(|o| o.is_object())
                {
                    restore_value(object, &filled, false);
                }
            }
        }
        serde_json::from_value(json)
    });
    restored.map_err(|error| format!("cannot keep the environment out of the description: {error}"))
}

/// Nimbus needs the engine's own keys, such as the number of workers.
fn restore_config(config: &mut Value, filled: &Filled) {
    for (key, value) in config.as_object_mut().into_iter().flatten() {
        let is_engines = key.starts_with("squall.") || key.starts_with("topology.");
        if !is_engines || key == "topology.environment" {
            restore_value(value, filled, true);
        }
    }
}

fn restore_value(value: &mut Value, filled: &Filled, numbers_too: bool) {
    let whole =
        |text: &str| filled.iter().find(|(secret, _)| secret == text).map(|(_, p)| p.clone());
    match value {
        Value::Array(items) => items.iter_mut().for_each(|v| restore_value(v, filled, numbers_too)),
        Value::Object(map) => map.values_mut().for_each(|v| restore_value(v, filled, numbers_too)),
        Value::Number(number) if numbers_too => {
            if let Some(placeholder) = whole(&number.to_string()) {
                *value = placeholder.into();
            }
        }
        Value::String(text) => {
            let parts = filled.iter().filter(|(secret, _)| secret.len() >= SHORTEST_PART);
            let replace = |text: String, (secret, placeholder): &(String, String)| {
                text.replace(secret, placeholder)
            };
            *text = whole(text).unwrap_or_else(|| parts.fold(text.clone(), replace));
        }
        _ => {}
    }
}

/// Any small file may be included, whatever its name.
fn filled_in(files: &Path) -> Filled {
    let (mut filled, mut unread) = (BTreeMap::new(), vec![files.to_owned()]);
    while let Some(folder) = unread.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                unread.push(entry.path());
            } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
                let mut bytes = fs::read(entry.path()).unwrap_or_default();
                // This makes the ASCII of UTF-16 plain.
                bytes.retain(|byte| *byte != 0);
                for rest in String::from_utf8_lossy(&bytes).split("${ENV-").skip(1) {
                    let name = rest.split(['}', ':', '\n']).next().unwrap_or_default();
                    if let Some(value) = std::env::var(name).ok().filter(|value| !value.is_empty())
                    {
                        filled.insert(value, format!("${{ENV-{name}}}"));
                    }
                }
            }
        }
    }
    let mut filled = Vec::from_iter(filled);
    filled.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    filled
}

#[cfg(test)]
mod tests {
    use squall::{Config, ShellComponent, TopologyBuilder};

    use super::*;

    fn description(secret: &str) -> Description {
        let config = Config::new().with("db", format!("pg://{secret}@db")).with("plain", 7);
        let shell = ShellComponent::new(["feed".to_owned(), format!("--login={secret}")]);
        let mut builder = TopologyBuilder::new();
        builder.set_shell_spout("feed", shell, 1).output_fields(["a"]).config(config.clone());
        let spec = builder.create_topology().unwrap().spec().clone();
        let (name, shape, version) = Default::default();
        Description { name, config, spec, shape, version }
    }

    #[test]
    fn values_from_the_environment_become_their_placeholders_again() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("parts")).unwrap();
        fs::write(folder.path().join("parts/db"), "db: pg://${ENV-PATH}@db # ${ENV-=} ${ENV-")
            .unwrap();
        let filled = description(&std::env::var("PATH").unwrap());
        assert_eq!(restore(filled, folder.path()), Ok(description("${ENV-PATH}")));
    }
}
