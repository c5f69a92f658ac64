//! A function's control-flow graph, coloured as its source is.

use std::collections::BTreeMap;

use evocov_model::outline::Block;

use super::Site;
use super::drawing::{Drawing, Edge, Node};
use crate::text::shorten;
use crate::view::{Line, Variant};

/// Beyond this, a layout takes seconds and nobody can read it.
pub const MOST_BLOCKS: usize = 1500;
const NODE_WIDTH: usize = 44;
const LABEL_WIDTH: usize = 20;

impl Site<'_> {
    /// As the first unit that has the function builds it. `None` if it is too large.
    pub(super) fn flow(&self, number: usize) -> Option<Drawing> {
        let (function, result) = (&self.report.functions[number], &self.report.results[number]);
        let (variant, mut drawing) = (&function.variants[0], Drawing::default());
        let blocks = Some(&variant.outline.blocks).filter(|it| it.len() <= MOST_BLOCKS)?;
        let class = |line: &Line| {
            format!("{}{}", line.state().name(), self.path_classes(number, &line.tests))
        };
        for (from, block) in blocks.iter().enumerate() {
            let own = function.block(result, variant, block);
            let mut whole = own.clone();
            // Labels of a switch that lead to one place with one status share an edge.
            let mut edges = BTreeMap::<_, (Line, Vec<String>, Option<usize>)>::new();
            // An edge that only leaves the function would cross the whole drawing.
            for edge in block.edges.iter().filter(|it| it.to.is_some() || it.goal.is_some()) {
                let goal = edge.goal.and_then(|it| function.goal(variant, it));
                let line = goal.map_or(own.clone(), |it| Line::of(&function.goals[it]));
                whole.absorb(&line);
                let merged = edges.entry((edge.to, line.state().name())).or_insert((
                    Line::default(),
                    Vec::new(),
                    goal,
                ));
                merged.0.absorb(&line);
                merged.1.extend(label(variant, block, edge.goal));
            }
            let href = block.lines.first().map(|it| format!("#L{it}")).unwrap_or_default();
            drawing.nodes.push(Node {
                lines: lines(variant, block, (from == 0).then_some(&result.name)),
                class: class(&whole),
                href,
                ..Node::default()
            });
            drawing.edges.extend(edges.into_iter().map(|((to, _), (line, labels, goal))| Edge {
                from,
                to: to.unwrap_or(usize::MAX),
                label: shorten(&labels.join(","), LABEL_WIDTH),
                class: class(&line),
                href: goal.map(|it| format!("#g{it}")).unwrap_or_default(),
                ..Edge::default()
            }));
        }
        for edge in drawing.edges.iter_mut().filter(|it| it.to == usize::MAX) {
            edge.to = drawing.nodes.len();
            drawing.nodes.push(Node {
                lines: vec![("end".to_owned(), "aside")],
                class: edge.class.clone(),
                ..Node::default()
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
    lines.extend(block.statements.iter().map(|it| (it.clone(), "")));
    lines.extend(
        (block.further_statements > 0)
            .then(|| (format!("and {} more", block.further_statements), "aside")),
    );
    lines.extend(block.mark.map(|it| &variant.outline.marks[it]).map(
        |mark| match mark.is_switch {
            true => (format!("switch ({})", mark.text), "question"),
            false => (format!("{} ?", mark.text), "question"),
        },
    ));
    if lines.is_empty() {
        lines.push((
            block.lines.first().map_or("...".to_owned(), |it| format!("line {it}")),
            "aside",
        ));
    }
    lines.into_iter().map(|(text, class)| (shorten(&text, NODE_WIDTH), class)).collect()
}
