//! A function's control-flow graph, coloured as its source is.

use std::collections::BTreeMap;

use evocov_model::outline::Block;

use super::HtmlSite;
use super::drawing::{Drawing, DrawnEdge, DrawnNode};
use crate::text::shorten;
use crate::view::{ReportedLine, Variant};

/// Beyond this, a layout takes seconds and nobody can read it.
pub const MOST_BLOCKS: usize = 1500;
const NODE_WIDTH: usize = 44;
const LABEL_WIDTH: usize = 20;

/// The labels of a switch that lead to one place with one status share an edge.
struct MergedEdge {
    line: ReportedLine,
    labels: Vec<String>,
    goal: Option<usize>,
}

impl HtmlSite<'_> {
    /// As the first unit that has the function builds it. `None` if it is too large.
    pub(super) fn flow(&self, number: usize) -> Option<Drawing> {
        let (function, result) = (&self.report.functions[number], &self.report.results[number]);
        let (variant, mut drawing) = (&function.variants[0], Drawing::default());
        let blocks = Some(&variant.outline.blocks).filter(|blocks| blocks.len() <= MOST_BLOCKS)?;
        let class = |line: &ReportedLine| {
            format!("{}{}", line.state().name(), self.path_classes(number, &line.tests))
        };
        for (from, block) in blocks.iter().enumerate() {
            let own = function.block(result, variant, block);
            let mut whole = own.clone();

            let mut edges = BTreeMap::<_, MergedEdge>::new();
            // An edge that only leaves the function would cross the whole drawing.
            for edge in block.edges.iter().filter(|edge| edge.to.is_some() || edge.goal.is_some()) {
                let goal = edge.goal.and_then(|goal| function.goal(variant, goal));
                let line = goal.map_or(own.clone(), |goal| ReportedLine::of(&function.goals[goal]));
                whole.absorb(&line);
                let merged = edges.entry((edge.to, line.state().name())).or_insert(MergedEdge {
                    line: ReportedLine::default(),
                    labels: Vec::new(),
                    goal,
                });
                merged.line.absorb(&line);
                merged.labels.extend(label(variant, block, edge.goal));
            }
            let href = block.lines.first().map(|line| format!("#L{line}")).unwrap_or_default();
            drawing.nodes.push(DrawnNode {
                lines: lines(variant, block, (from == 0).then_some(&result.name)),
                class: class(&whole),
                href,
                ..DrawnNode::default()
            });
            drawing.edges.extend(edges.into_iter().map(
                |((to, _), MergedEdge { line, labels, goal })| DrawnEdge {
                    from,
                    to: to.unwrap_or(usize::MAX),
                    label: shorten(&labels.join(","), LABEL_WIDTH),
                    class: class(&line),
                    href: goal.map(|goal| format!("#g{goal}")).unwrap_or_default(),
                    ..DrawnEdge::default()
                },
            ));
        }
        for edge in drawing.edges.iter_mut().filter(|edge| edge.to == usize::MAX) {
            edge.to = drawing.nodes.len();
            drawing.nodes.push(DrawnNode {
                lines: vec![("end".to_owned(), "aside")],
                class: edge.class.clone(),
                ..DrawnNode::default()
            });
        }
        Some(self.layouts.arrange(drawing, false))
    }
}

fn label(variant: &Variant, block: &Block, goal: Option<u32>) -> Option<String> {
    let mark = &variant.outline.marks[block.mark?];
    let outcome = &mark.outcomes[(goal? - mark.first_goal) as usize];
    Some(if mark.is_switch { outcome.clone() } else { outcome[..1].to_uppercase() })
}

fn lines(
    variant: &Variant,
    block: &Block,
    function: Option<&String>,
) -> Vec<(String, &'static str)> {
    let mut lines = Vec::from_iter(function.map(|name| (format!("{name}()"), "title")));
    lines.extend(block.statements.iter().map(|statement| (statement.clone(), "")));
    if block.further_statements > 0 {
        lines.push((format!("and {} more", block.further_statements), "aside"));
    }
    lines.extend(block.mark.map(|mark| &variant.outline.marks[mark]).map(
        |mark| match mark.is_switch {
            true => (format!("switch ({})", mark.text), "question"),
            false => (format!("{} ?", mark.text), "question"),
        },
    ));
    if lines.is_empty() {
        lines.push((
            block.lines.first().map_or("...".to_owned(), |line| format!("line {line}")),
            "aside",
        ));
    }
    lines.into_iter().map(|(text, class)| (shorten(&text, NODE_WIDTH), class)).collect()
}
