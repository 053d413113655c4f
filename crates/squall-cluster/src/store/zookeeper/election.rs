//! Who is the master, from the nodes in `nimbuses`.

use crate::store::{Member, Membership, Term};

/// One node of `nimbuses`.
pub(super) struct Candidate {
    pub(super) path: String,
    /// The transaction that made it. Later nodes have greater ones.
    pub(super) created: u64,
    pub(super) data: Vec<u8>,
}

/// How things stand for the Nimbus whose node is at `own`, unless that is gone.
///
/// No node can be made before one that exists, so a Nimbus that is first stays so while its node
/// lasts. That is why a write need check only that node.
pub(super) fn decide(mut candidates: Vec<Candidate>, own: &str) -> Option<Membership> {
    candidates.sort_by_key(|candidate| candidate.created);
    let place = candidates.iter().position(|candidate| candidate.path == own)?;
    let member = |candidate: &Candidate| serde_json::from_slice::<Member>(&candidate.data).ok();
    Some(Membership {
        term: (place == 0).then_some(Term(candidates[0].created)),
        master: member(&candidates[0]),
        members: candidates.iter().filter_map(member).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(own: &str, data_of_b: &str) -> Option<(Option<Term>, Option<String>, usize)> {
        let nodes = [("a", 9, r#"{"id": "a"}"#), ("b", 7, data_of_b)];
        let candidates = nodes.map(|(path, created, data)| Candidate {
            path: path.into(),
            created,
            data: data.into(),
        });
        decide(candidates.into(), own)
            .map(|it| (it.term, it.master.map(|m| m.id), it.members.len()))
    }

    #[test]
    fn the_oldest_node_is_the_masters_even_if_it_cannot_be_read() {
        let whole = r#"{"id": "b"}"#;
        assert_eq!(standing("b", whole), Some((Some(Term(7)), Some("b".into()), 2)));
        assert_eq!(standing("a", whole), Some((None, Some("b".into()), 2)));
        assert_eq!(standing("a", "?"), Some((None, None, 1)));
        assert_eq!(standing("c", whole), None);
    }
}
