//! Keeping the URL and the headers out of errors, even when the server's answer repeats them.

use reqwest::Url;

/// Shorter words are no secrets, and hiding them would garble an answer.
const SHORTEST: usize = 4;

/// The words of the URL and the headers. There is no telling which are secret, so all are hidden.
#[derive(Clone)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn among<'a>(texts: impl Iterator<Item = &'a String>, server: &Url) -> Self {
        let words = texts.flat_map(|text| text.split(|c| !is_in_word(c)));
        let is_public =
            |word: &str| server.as_str().split(|c| !is_in_word(c)).any(|own| own == word);
        let secret = words.filter(|word| word.len() >= SHORTEST && !is_public(word));
        let mut secret: Vec<_> = secret.map(str::to_owned).collect();
        secret.sort_by_key(|word| std::cmp::Reverse(word.len()));
        Self(secret)
    }

    /// Hides the credentials of Basic authentication too, which the client encodes by itself.
    pub(super) fn hide(&self, text: &str, authorization: Option<&str>) -> String {
        let encoded = authorization.and_then(|value| value.split_once(' ')).map(|(_, rest)| rest);
        let encoded = encoded.filter(|word| word.len() >= SHORTEST);
        let words = encoded.into_iter().chain(self.0.iter().map(String::as_str));
        words.fold(text.to_owned(), |text, word| text.replace(word, "***"))
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "-_.~".contains(character)
}
