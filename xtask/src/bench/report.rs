//! Figures beside their targets.

use std::fmt;

#[derive(Clone, Copy)]
pub(super) enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

#[derive(Default)]
pub(super) struct Report {
    rows: Vec<(String, f64, Target)>,
}

impl Target {
    fn is_met_by(self, figure: f64) -> bool {
        match self {
            Self::AtLeast(least) => figure >= least,
            Self::AtMost(most) => figure <= most,
            Self::None => true,
        }
    }
}

impl Report {
    pub(super) fn add(&mut self, what: impl Into<String>, figure: f64, target: Target) {
        self.rows.push((what.into(), figure, target));
    }

    pub(super) fn missed(&self) -> usize {
        self.rows.iter().filter(|(_, figure, target)| !target.is_met_by(*figure)).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (what, figure, target) in &self.rows {
            let verdict = if target.is_met_by(*figure) { "met" } else { "MISSED" };
            write!(f, "{what:<62} {figure:>8.2}")?;
            match target {
                Target::AtLeast(least) => writeln!(f, "   at least {least}: {verdict}")?,
                Target::AtMost(most) => writeln!(f, "   at most {most}: {verdict}")?,
                Target::None => writeln!(f)?,
            }
        }
        Ok(())
    }
}

/// The sample below which `fraction` of the samples lie. There must be at least one.
pub(super) fn percentile(samples: impl IntoIterator<Item = f64>, fraction: f64) -> f64 {
    let mut sorted: Vec<f64> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
}
