//! Seeded choices for property tests.

pub struct Dice(pub u64);

impl Dice {
    /// SplitMix64, reduced to `0..sides`.
    pub fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % sides as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, from: &'a [T]) -> &'a T {
        &from[self.roll(from.len())]
    }

    /// Made of the pieces that mean something to YAML or to a placeholder.
    pub fn awkward_text(&mut self) -> String {
        const PIECES: [&str; 36] = [
            "a",
            "no",
            "null",
            "1.10",
            "007",
            " ",
            "\n",
            "\n  ",
            "\t",
            "\"",
            "'",
            "\\",
            ": ",
            " #",
            "- ",
            ",",
            "[",
            "]",
            "{",
            "}",
            "${x}",
            "$",
            "&a ",
            "*a",
            "!",
            "|",
            ">",
            "%",
            "---",
            "<<",
            "?",
            "é",
            "🌊",
            "\u{100000}",
            "\u{10fffd}",
            "\u{2028}",
        ];
        (0..self.roll(6)).map(|_| *self.pick(&PIECES)).collect()
    }
}
