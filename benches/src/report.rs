//! The results as a table, as JSON and as a chart.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::digest::Digest;
use crate::rows::{KERNELS, Row, Unit};
use crate::worker::{Failure, Identity};

/// One platform's samples of a row, and its output.
pub type Measurement = Result<(Vec<f64>, Digest), Failure>;

#[derive(Serialize)]
pub struct Report {
    platforms: Vec<Identity>,
    small: bool,
    rows: Vec<Line>,
    /// The geometric mean of the kernels' speeds.
    kernel_mean: Option<f64>,
}

#[derive(Serialize)]
pub struct Line {
    #[serde(flatten)]
    row: &'static Row,
    results: Vec<Cell>,
    /// Whether the platforms' outputs agree, where both have one.
    agree: Option<bool>,
    /// The second platform's time over the first's.
    speed: Option<f64>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Measured { median: f64, samples: Vec<f64> },
    Missing(Failure),
}

fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

impl Line {
    pub fn new(row: &'static Row, measurements: Vec<Measurement>) -> Self {
        let (mut agree, mut speed) = (None, None);
        if let [Ok((ours, our_output)), Ok((theirs, their_output))] = &measurements[..] {
            agree = Some(our_output.agrees_with(their_output));
            let is_comparable = agree == Some(true) && row.unit == Unit::Seconds;
            speed = is_comparable.then(|| median(theirs) / median(ours));
        }
        let cell = |measurement: Measurement| match measurement {
            Ok((samples, _)) => Cell::Measured {
                median: median(&samples),
                samples,
            },
            Err(failure) => Cell::Missing(failure),
        };
        Self {
            row,
            results: measurements.into_iter().map(cell).collect(),
            agree,
            speed,
        }
    }

    fn is_short(&self) -> bool {
        self.speed
            .zip(self.row.target)
            .is_some_and(|(speed, target)| speed < target)
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<18}", self.row.name)?;
        let mut notes = Vec::new();
        for cell in &self.results {
            let text = match cell {
                Cell::Measured { median, .. } => quantity(*median, self.row.unit),
                Cell::Missing(Failure::Unsupported(feature)) => {
                    notes.push(format!("needs {feature}"));
                    "-".into()
                }
                Cell::Missing(Failure::Error(why)) => {
                    notes.push(why.clone());
                    "FAILED".into()
                }
            };
            write!(f, "{text:>14}")?;
        }
        notes.extend((self.agree == Some(false)).then(|| "RESULTS DIFFER".into()));
        notes.extend(self.is_short().then(|| "short".into()));
        let ratio = |ratio: Option<f64>| ratio.map_or(String::new(), |ratio| format!("{ratio:.2}"));
        let target = self.speed.and(self.row.target);
        let rest = format!(
            "{:>8}{:>8}  {}",
            ratio(self.speed),
            ratio(target),
            notes.join("; ")
        );
        f.write_str(rest.trim_end())
    }
}

fn quantity(value: f64, unit: Unit) -> String {
    let (value, unit) = match unit {
        Unit::Seconds if value < 1e-6 => (value * 1e9, "ns"),
        Unit::Seconds if value < 1e-3 => (value * 1e6, "µs"),
        Unit::Seconds => (value * 1e3, "ms"),
        Unit::Cores => (value * 100.0, "%"),
        Unit::Bytes if value < f64::from(1 << 20) => (value / 1024.0, "KiB"),
        Unit::Bytes => (value / f64::from(1 << 20), "MiB"),
    };
    format!("{value:.2} {unit}")
}

impl Report {
    pub fn new(platforms: Vec<Identity>, small: bool) -> Self {
        Self {
            platforms,
            small,
            rows: Vec::new(),
            kernel_mean: None,
        }
    }

    pub fn add(&mut self, line: Line) {
        self.rows.push(line);
        let logs: Vec<_> = self.kernel_speeds().map(f64::ln).collect();
        self.kernel_mean =
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp());
    }

    fn kernel_speeds(&self) -> impl Iterator<Item = f64> {
        self.rows
            .iter()
            .filter(|line| line.row.group == KERNELS)
            .filter_map(|line| line.speed)
    }

    pub fn has_failure(&self) -> bool {
        let failed = |line: &Line| matches!(line.results[0], Cell::Missing(Failure::Error(_)));
        self.rows
            .iter()
            .any(|line| failed(line) || line.agree == Some(false))
    }

    pub fn heading(&self) -> String {
        let (mut text, mut columns) = (String::new(), format!("{:<18}", "median of"));
        for Identity {
            platform,
            device,
            driver,
        } in &self.platforms
        {
            text += &format!("{platform} {driver} on {device}\n");
            columns += &format!("{platform:>14.12}");
        }
        let ratios = if self.platforms.len() == 2 {
            "   speed  target"
        } else {
            ""
        };
        format!("{text}\n{columns}{ratios}\n")
    }

    pub fn summary(&self) -> String {
        let count = self.kernel_speeds().count();
        let mean = self
            .kernel_mean
            .map(|mean| format!("\ngeometric mean of {count} kernels' speeds: {mean:.3}\n"));
        mean.unwrap_or_default()
    }

    pub fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string_pretty(self)
    }

    /// A bar for each row that has a target, from a speed of 1 on a logarithmic axis.
    pub fn chart(&self) -> String {
        const TOP: usize = 56;
        const PITCH: usize = 20;
        let x = |speed: f64| 370.0 + 100.0 * speed.clamp(0.25, 8.0).log2();
        let bars: Vec<_> = self
            .rows
            .iter()
            .filter_map(|line| Some((line, line.speed?, line.row.target?)))
            .collect();
        let bottom = TOP + PITCH * bars.len();
        let names: Vec<_> = self
            .platforms
            .iter()
            .map(|identity| identity.platform.as_str())
            .collect();
        let title = format!(
            "Speed of {} on {}",
            names.join(" against "),
            self.platforms[0].device
        );

        let mut svg = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{}" font-family="sans-serif" font-size="12">"#,
                bottom + 12
            ),
            r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
            format!(
                r#"<text x="12" y="22" font-size="14">{}</text>"#,
                title.replace('&', "&amp;").replace('<', "&lt;")
            ),
        ];
        for speed in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0] {
            let x = x(speed);
            svg.push(format!(
                r#"<path d="M{x} {TOP}V{bottom}" stroke="lightgray"/>"#
            ));
            svg.push(format!(
                r#"<text x="{x}" y="{}" text-anchor="middle">{speed}×</text>"#,
                TOP - 6
            ));
        }
        for (index, (line, speed, _)) in bars.into_iter().enumerate() {
            let (y, one, end) = (TOP + PITCH * index + PITCH / 2, x(1.0), x(speed));
            let colour = if line.is_short() {
                "chocolate"
            } else {
                "steelblue"
            };
            svg.push(format!(
                r#"<text x="12" y="{}">{}</text>"#,
                y + 4,
                line.row.name
            ));
            svg.push(format!(
                r#"<path d="M{one} {y}H{end:.1}" stroke="{colour}" stroke-width="14"/>"#
            ));
            svg.push(format!(
                r#"<text x="{:.1}" y="{}">{speed:.2}</text>"#,
                one.max(end) + 6.0,
                y + 4
            ));
        }
        svg.join("\n") + "\n</svg>\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows;

    fn report(pairs: &[[(&[f64], u64); 2]]) -> Report {
        let mut report = Report::new(vec![Identity::default(); 2], true);
        for (row, pair) in rows::all().zip(pairs) {
            let measurements =
                pair.map(|(samples, hash)| Ok((samples.to_vec(), Digest::Hash(hash))));
            report.add(Line::new(row, measurements.into()));
        }
        report
    }

    #[test]
    fn speed_is_the_ratio_of_medians() {
        let report = report(&[
            [(&[9.0, 1.0, 2.0], 0), (&[16.0], 0)],
            [(&[2.0], 0), (&[0.5, 1.5], 0)],
        ]);
        assert_eq!(Vec::from_iter(report.kernel_speeds()), [8.0, 0.5]);
        assert!(report.summary().contains("2.000") && !report.has_failure());
    }

    #[test]
    fn different_results_fail_and_have_no_speed() {
        let report = report(&[[(&[1.0], 1), (&[1.0], 2)]]);
        assert!(report.has_failure() && report.kernel_mean.is_none());
    }
}
