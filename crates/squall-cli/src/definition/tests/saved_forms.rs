use super::load_files;
use crate::definition::Options;

const TEXT: &str = "# é\nspouts:\n  - id: naïve\n    command:\t[cat]\t\n    config:\n      a: |\n        one\n        two\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn marks_encodings_and_line_ends_change_neither_the_topology_nor_a_mistakes_place() {
    let load = |bytes: &[u8]| load_files(&[("t.yaml", bytes)], &Options::default());
    let describe = |bytes: &[u8]| load(bytes).map(|ok| ok.topology.spec().common("naïve").cloned());
    for clean in [TEXT.to_owned(), format!("{TEXT}    oops: 1\n")] {
        for line_end in ["\n", "\r\n", "\r"] {
            for mark in ["", "\u{feff}"] {
                let text = format!("{mark}{}", clean.replace('\n', line_end));
                for bytes in
                    [utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes), text.into()]
                {
                    assert_eq!(describe(&bytes), describe(clean.as_bytes()));
                }
            }
        }
    }
    assert!(describe(TEXT.as_bytes()).unwrap().is_some());
}

#[test]
fn another_encoding_or_a_huge_file_is_refused() {
    let refusal =
        |bytes: &[u8]| load_files(&[("t.yaml", bytes)], &Options::default()).err().unwrap();
    assert!(refusal(b"\nname: caf\xe9").contains("in UTF-8\n --> t.yaml:2:10"));
    assert!(refusal(&vec![b'#'; (1 << 20) + 1]).contains("larger than 1 MiB"));
}
