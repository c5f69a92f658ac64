//! Lists with commas, on one line if they fit and otherwise wrapped.

/// Lines are wrapped to this width, not counting their indentation.
const WIDTH: usize = 96;
/// A list with a longer item gives each a line of its own.
const LONGEST_PACKED_ITEM: usize = 24;

/// How a list is laid out that does not fit on one line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    /// Short items share their lines.
    Packed,
    OnePerLine,
}

/// The arguments of a call, between the texts `open` and `close`.
pub fn arguments(open: &str, items: &[String], close: &str, wrapping: Wrapping) -> Vec<String> {
    let line = format!("{open}{}{close}", items.join(", "));
    if line.len() <= WIDTH || items.len() < 2 {
        return vec![line];
    }
    [vec![open.trim_end().to_owned()], wrapped(items, wrapping, ""), vec![close.to_owned()]]
        .concat()
}

/// An initialiser in braces, between the texts `before` and `after`.
pub fn braced(before: &str, items: &[String], after: &str, wrapping: Wrapping) -> Vec<String> {
    let line = format!("{before}{{ {} }}{after}", items.join(", "));
    if line.len() <= WIDTH || items.len() < 2 {
        return vec![line];
    }
    [vec![format!("{before}{{")], wrapped(items, wrapping, ","), vec![format!("}}{after}")]]
        .concat()
}

fn wrapped(items: &[String], wrapping: Wrapping, last_comma: &str) -> Vec<String> {
    let is_packed =
        wrapping == Wrapping::Packed && items.iter().all(|item| item.len() <= LONGEST_PACKED_ITEM);
    let mut lines = Vec::<String>::new();
    for (number, item) in items.iter().enumerate() {
        let comma = if number + 1 < items.len() { "," } else { last_comma };
        match lines.last_mut() {
            Some(line) if is_packed && line.len() + item.len() + 2 <= WIDTH => {
                *line += &format!(" {item}{comma}")
            }
            _ => lines.push(format!("    {item}{comma}")),
        }
    }
    lines
}
