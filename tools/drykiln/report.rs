//! Tells the user, on standard error, what went wrong.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use drykiln_compiler::{Diagnostic, Position, Severity, Source};

/// A failure that the user has been told of.
#[derive(Debug)]
pub struct Failure(());

/// A line may hold a whole tensor of weights. No more of it than this is worth showing.
const LONGEST_LINE: usize = 4096;

pub fn error(message: impl Display) -> Failure {
    failure(&Diagnostic::unlocated(message.to_string()), None)
}

pub fn failure(error: &Diagnostic, source: Option<&Source>) -> Failure {
    show(error, source);
    Failure(())
}

/// Shows a diagnostic and its notes, each with its line if that is in `source`.
pub fn show(diagnostic: &Diagnostic, source: Option<&Source>) {
    let mut groups = Vec::new();
    add_groups(&mut groups, diagnostic, source);
    let styled = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if styled {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    write(&format!("{}\n", renderer.render(&groups)));
}

fn add_groups<'a>(
    groups: &mut Vec<Group<'a>>,
    diagnostic: &'a Diagnostic,
    source: Option<&'a Source>,
) {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Remark => Level::INFO.with_name("remark"),
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    if let Some(position) = &diagnostic.position {
        group = match source.and_then(|source| snippet(position, source)) {
            Some(snippet) => group.element(snippet),
            None => group.element(origin(position)),
        };
    }
    groups.push(group);
    for note in &diagnostic.notes {
        add_groups(groups, note, source);
    }
}

fn snippet<'a>(
    position: &'a Position,
    source: &'a Source,
) -> Option<Snippet<'a, annotate_snippets::Annotation<'a>>> {
    let line = source
        .line(position.line)
        .filter(|_| position.file == source.name())?;
    let line = String::from_utf8_lossy(&line[..line.len().min(LONGEST_LINE)]);
    let start = (position.column as usize).checked_sub(1)?;
    let is_word = |c: char| c.is_alphanumeric() || "._%@".contains(c);
    let rest = line.get(start..)?;
    let length = rest.len() - rest.trim_start_matches(is_word).len();
    let snippet = Snippet::source(line)
        .path(&position.file)
        .line_start(position.line as usize);
    Some(snippet.annotation(AnnotationKind::Primary.span(start..start + length)))
}

fn origin(position: &Position) -> Origin<'_> {
    let file = Origin::path(&position.file);
    match position.line {
        // Bytecode has no lines.
        0 => file,
        line => file
            .line(line as usize)
            .char_column(position.column as usize),
    }
}

/// Unlike `eprint!`, this does not panic at a closed pipe.
pub fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
