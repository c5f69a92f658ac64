//! Boxes of text and arrows between them, laid out by dagre.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point, RankDir};
use serde::Serialize;

/// In pixels, of the font that the style sheet gives drawings.
const LETTER: f64 = 6.7;
const LINE: i32 = 15;
const PADDING: i32 = 8;
/// Boxes grow by so many letters at a time, so that like graphs share a layout.
const LETTER_STEP: usize = 4;

#[derive(Default, Serialize)]
pub struct Drawing {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub width: i32,
    pub height: i32,
}

#[derive(Default, Serialize)]
pub struct Node {
    /// Each with its class.
    pub lines: Vec<(String, &'static str)>,
    pub class: String,
    pub href: String,
    pub frame: Frame,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Frame {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[derive(Default, Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub class: String,
    pub href: String,
    pub route: Route,
}

#[derive(Clone, Default, Serialize)]
pub struct Route {
    /// SVG paths of the line and of its arrowhead.
    line: String,
    head: String,
    label: Frame,
    #[serde(skip)]
    right: i32,
    #[serde(skip)]
    bottom: i32,
}

/// All that a layout depends on: the direction, the sizes of the boxes, and each edge with the size of its label.
#[derive(PartialEq, Eq, Hash)]
struct Shape(bool, Vec<(i32, i32)>, Vec<(usize, usize, i32)>);

type Layout = (Vec<Frame>, Vec<Route>);

/// The inputs of many tests have one shape.
#[derive(Default)]
pub struct Layouts(Mutex<HashMap<Shape, Arc<Layout>>>);

impl Layouts {
    pub fn arrange(&self, mut drawing: Drawing, is_sideways: bool) -> Drawing {
        let width = |letters: usize| (letters as f64 * LETTER) as i32;
        let size = |node: &Node| {
            let letters = node.lines.iter().map(|it| it.0.chars().count()).max().unwrap_or(0);
            (
                width(letters.next_multiple_of(LETTER_STEP)) + 2 * PADDING,
                node.lines.len() as i32 * LINE + PADDING,
            )
        };
        let label = |it: &Edge| {
            if it.label.is_empty() { 0 } else { width(it.label.chars().count()) + PADDING }
        };
        let edges = drawing.edges.iter().map(|it| (it.from, it.to, label(it)));
        let shape = Shape(is_sideways, drawing.nodes.iter().map(size).collect(), edges.collect());
        let known = || self.0.lock().expect("no thread panics while it looks");
        let found = known().get(&shape).cloned();
        let layout = found.unwrap_or_else(|| Arc::new(lay_out(&shape)));
        known().insert(shape, layout.clone());
        drawing.nodes.iter_mut().zip(&layout.0).for_each(|(node, frame)| node.frame = *frame);
        drawing
            .edges
            .iter_mut()
            .zip(&layout.1)
            .for_each(|(edge, route)| edge.route = route.clone());
        for frame in layout.0.iter().chain(layout.1.iter().map(|it| &it.label)) {
            drawing.width = drawing.width.max(frame.x + frame.width + PADDING);
            drawing.height = drawing.height.max(frame.y + frame.height + PADDING);
        }
        drawing.width =
            layout.1.iter().fold(drawing.width, |width, it| width.max(it.right + PADDING));
        drawing.height =
            layout.1.iter().fold(drawing.height, |height, it| height.max(it.bottom + PADDING));
        drawing
    }
}

fn lay_out(Shape(is_sideways, nodes, edges): &Shape) -> Layout {
    let mut graph = Graph::<NodeLabel, EdgeLabel>::with_options(GraphOptions {
        multigraph: true,
        ..Default::default()
    });
    for (number, (width, height)) in nodes.iter().enumerate() {
        let label =
            NodeLabel { width: (*width).into(), height: (*height).into(), ..Default::default() };
        graph.set_node(number.to_string(), Some(label));
    }
    for (number, (from, to, width)) in edges.iter().enumerate() {
        let (width, height) = (f64::from(*width), if *width == 0 { 0.0 } else { LINE.into() });
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..Default::default() };
        graph.set_edge(from.to_string(), to.to_string(), Some(label), Some(&number.to_string()));
    }
    let (rankdir, margin) =
        (if *is_sideways { RankDir::LR } else { RankDir::TB }, 2.0 * f64::from(PADDING));
    let options = LayoutOptions {
        rankdir,
        nodesep: 20.0,
        edgesep: 10.0,
        ranksep: 28.0,
        marginx: margin,
        marginy: PADDING.into(),
        ..Default::default()
    };
    dagre::layout(&mut graph, Some(options));
    let frame = |x: Option<f64>, y: Option<f64>, (width, height): (i32, i32)| Frame {
        x: x.unwrap_or(0.0) as i32 - width / 2,
        y: y.unwrap_or(0.0) as i32 - height / 2,
        width,
        height,
    };
    let node = |(number, size): (usize, &(i32, i32))| {
        graph.node(&number.to_string()).map(|it| frame(it.x, it.y, *size)).unwrap_or_default()
    };
    let route = |(number, (from, to, width)): (usize, &(usize, usize, i32))| {
        let edge = graph.edge(&from.to_string(), &to.to_string(), Some(&number.to_string()))?;
        let most =
            |part: fn(&Point) -> f64| edge.points.iter().map(part).fold(0.0, f64::max) as i32;
        Some(Route {
            line: curve(&edge.points)?,
            head: head(&edge.points)?,
            label: frame(edge.x, edge.y, (*width, LINE)),
            right: most(|it| it.x),
            bottom: most(|it| it.y),
        })
    };
    (
        nodes.iter().enumerate().map(node).collect(),
        edges.iter().enumerate().map(|it| route(it).unwrap_or_default()).collect(),
    )
}

/// Rounds each corner from the middle of one stretch to the middle of the next.
fn curve(points: &[Point]) -> Option<String> {
    let (first, last) = (points.first()?, points.last()?);
    let middle =
        |a: &Point, b: &Point| format!("{:.0} {:.0}", a.x.midpoint(b.x), a.y.midpoint(b.y));
    let corners = points.windows(3).filter(|it| it[0].x != it[2].x && it[0].y != it[2].y);
    let corners = corners.map(|it| {
        format!(
            "L{}Q{:.0} {:.0} {}",
            middle(&it[0], &it[1]),
            it[1].x,
            it[1].y,
            middle(&it[1], &it[2])
        )
    });
    Some(format!(
        "M{:.0} {:.0}{}L{:.0} {:.0}",
        first.x,
        first.y,
        String::from_iter(corners),
        last.x,
        last.y
    ))
}

/// An SVG marker would not take its line's colour.
fn head(points: &[Point]) -> Option<String> {
    let [before, tip] = points.last_chunk()?;
    let angle = (before.y - tip.y).atan2(before.x - tip.x);
    let barb = |turn: f64| {
        format!(
            "L{:.1} {:.1}",
            tip.x + 7.0 * (angle + turn).cos(),
            tip.y + 7.0 * (angle + turn).sin()
        )
    };
    Some(format!("M{:.0} {:.0}{}{}Z", tip.x, tip.y, barb(0.4), barb(-0.4)))
}
