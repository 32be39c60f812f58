//! Reads the log of `ptxas --verbose`.

use drykiln_cubin::Usage;

/// Registers and spills, for each kernel. Those of the functions that it calls are included.
pub(crate) fn usage(log: &str) -> Vec<Usage> {
    let read = |section: &str| {
        let numbers = |unit| section.lines().filter_map(move |l| number_before(unit, l));
        Some(Usage {
            kernel: section.split('\'').next()?.to_owned(),
            registers: numbers(" registers").next()?,
            spill_bytes: numbers(" bytes spill stores").sum(),
        })
    };
    let sections = log.split("Compiling entry function '").skip(1);
    sections.filter_map(read).collect()
}

pub(crate) fn warnings(log: &str) -> Vec<String> {
    // ptxas files some of its findings about speed under "info".
    let is_warning = |line: &&str| line.contains("warning :") || line.contains("Performance Loss");
    log.lines().filter(is_warning).map(str::to_owned).collect()
}

/// The lines of a failed run that say what went wrong. One fault can repeat for every instruction.
pub(crate) fn failures(log: &str) -> String {
    let is_news = |line: &&str| !line.starts_with("ptxas info") && !line.starts_with(' ');
    let lines: Vec<_> = log.lines().filter(is_news).take(5).collect();
    lines.join("\n")
}

fn number_before(unit: &str, line: &str) -> Option<u32> {
    line.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
}
