//! Which targets' code an NVIDIA chip can run. Chips are named by compute capability, as 90.

use std::cmp::Reverse;

use drykiln_target::Target;

/// The targets that `chip` can run, best first.
pub(super) fn targets(chip: u32) -> Vec<&'static str> {
    let runs = |target: &Target| {
        let Some(number) = target.compute_capability() else {
            return false;
        };
        match target.name().chars().last() {
            Some('a') => number == chip,
            Some('f') => takes_cubin(chip, number),
            _ => number <= chip,
        }
    };
    // Of the forms of one chip, the most specific may use the most instructions.
    let specificity = |target: &Target| {
        target.name().ends_with('a') as u8 * 2 + target.name().ends_with('f') as u8
    };
    let mut targets: Vec<_> = Target::all().filter(runs).collect();
    targets.sort_by_key(|target| Reverse((target.compute_capability(), specificity(target))));
    targets.iter().map(Target::name).collect()
}

/// Machine code runs on later chips of the same major version only.
pub(super) fn takes_cubin(chip: u32, compiled_for: u32) -> bool {
    compiled_for / 10 == chip / 10 && compiled_for <= chip
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_prefers_its_own_code_and_never_takes_a_later_chips() {
        assert_eq!(targets(70), [""; 0]);
        assert_eq!(targets(86), ["sm_86", "sm_80", "sm_75"]);
        assert_eq!(targets(90)[..3], ["sm_90a", "sm_90", "sm_89"]);
        assert_eq!(
            targets(103)[..6],
            ["sm_103a", "sm_103f", "sm_103", "sm_100f", "sm_100", "sm_90"]
        );
        assert_eq!(targets(130)[..3], ["sm_121", "sm_120", "sm_103"]);
    }

    #[test]
    fn a_cubin_stays_within_its_major_version() {
        assert!(takes_cubin(86, 80) && takes_cubin(90, 90));
        assert!(!takes_cubin(90, 80) && !takes_cubin(80, 86));
    }
}
