//! Boxes of text and arrows between them, in a layered (Sugiyama) layout by dagre.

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
    pub nodes: Vec<DrawnNode>,
    pub edges: Vec<DrawnEdge>,
    pub width: i32,
    pub height: i32,
}

#[derive(Default, Serialize)]
pub struct DrawnNode {
    /// Each with its class.
    pub lines: Vec<(String, &'static str)>,
    pub class: String,
    pub href: String,
    pub frame: Rectangle,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Rectangle {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[derive(Default, Serialize)]
pub struct DrawnEdge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub class: String,
    pub href: String,
    pub route: EdgeRoute,
}

#[derive(Clone, Default, Serialize)]
pub struct EdgeRoute {
    /// SVG paths of the line and of its arrowhead.
    line: String,
    head: String,
    label: Rectangle,
    #[serde(skip)]
    right: i32,
    #[serde(skip)]
    bottom: i32,
}

/// All that a layout depends on.
#[derive(PartialEq, Eq, Hash)]
struct GraphShape {
    is_sideways: bool,
    nodes: Vec<BoxSize>,
    edges: Vec<EdgeShape>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BoxSize {
    width: i32,
    height: i32,
}

#[derive(PartialEq, Eq, Hash)]
struct EdgeShape {
    from: usize,
    to: usize,
    label_width: i32,
}

struct GraphLayout {
    frames: Vec<Rectangle>,
    routes: Vec<EdgeRoute>,
}

/// A cache of layouts, since the inputs of many tests have the same shape.
#[derive(Default)]
pub struct Layouts {
    known: Mutex<HashMap<GraphShape, Arc<GraphLayout>>>,
}

impl Layouts {
    pub fn arrange(&self, mut drawing: Drawing, is_sideways: bool) -> Drawing {
        let shape = shape_of(&drawing, is_sideways);
        let known = || self.known.lock().expect("no thread panics while it looks");
        let found = known().get(&shape).cloned();
        let layout = found.unwrap_or_else(|| Arc::new(lay_out(&shape)));
        known().insert(shape, layout.clone());

        for (node, frame) in drawing.nodes.iter_mut().zip(&layout.frames) {
            node.frame = *frame;
        }
        for (edge, route) in drawing.edges.iter_mut().zip(&layout.routes) {
            edge.route = route.clone();
        }
        let mut include = |right: i32, bottom: i32| {
            drawing.width = drawing.width.max(right + PADDING);
            drawing.height = drawing.height.max(bottom + PADDING);
        };
        for frame in layout.frames.iter().chain(layout.routes.iter().map(|route| &route.label)) {
            include(frame.x + frame.width, frame.y + frame.height);
        }
        for route in &layout.routes {
            include(route.right, route.bottom);
        }
        drawing
    }
}

fn shape_of(drawing: &Drawing, is_sideways: bool) -> GraphShape {
    let width = |letters: usize| (letters as f64 * LETTER) as i32;
    let node = |node: &DrawnNode| {
        let letters = node.lines.iter().map(|(text, _)| text.chars().count()).max().unwrap_or(0);
        BoxSize {
            width: width(letters.next_multiple_of(LETTER_STEP)) + 2 * PADDING,
            height: node.lines.len() as i32 * LINE + PADDING,
        }
    };
    let edge = |edge: &DrawnEdge| {
        let letters = edge.label.chars().count();
        EdgeShape {
            from: edge.from,
            to: edge.to,
            label_width: if letters == 0 { 0 } else { width(letters) + PADDING },
        }
    };
    GraphShape {
        is_sideways,
        nodes: drawing.nodes.iter().map(node).collect(),
        edges: drawing.edges.iter().map(edge).collect(),
    }
}

fn lay_out(GraphShape { is_sideways, nodes, edges }: &GraphShape) -> GraphLayout {
    let mut graph = Graph::<NodeLabel, EdgeLabel>::with_options(GraphOptions {
        multigraph: true,
        ..Default::default()
    });
    for (number, BoxSize { width, height }) in nodes.iter().enumerate() {
        let label =
            NodeLabel { width: (*width).into(), height: (*height).into(), ..Default::default() };
        graph.set_node(number.to_string(), Some(label));
    }
    for (number, EdgeShape { from, to, label_width: width }) in edges.iter().enumerate() {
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
    let frame = |x: Option<f64>, y: Option<f64>, BoxSize { width, height }| Rectangle {
        x: x.unwrap_or(0.0) as i32 - width / 2,
        y: y.unwrap_or(0.0) as i32 - height / 2,
        width,
        height,
    };
    let node = |(number, size): (usize, &BoxSize)| {
        graph
            .node(&number.to_string())
            .map(|placed| frame(placed.x, placed.y, *size))
            .unwrap_or_default()
    };
    let route = |(number, EdgeShape { from, to, label_width: width }): (usize, &EdgeShape)| {
        let edge = graph.edge(&from.to_string(), &to.to_string(), Some(&number.to_string()))?;
        let most =
            |part: fn(&Point) -> f64| edge.points.iter().map(part).fold(0.0, f64::max) as i32;
        Some(EdgeRoute {
            line: curve(&edge.points)?,
            head: head(&edge.points)?,
            label: frame(edge.x, edge.y, BoxSize { width: *width, height: LINE }),
            right: most(|point| point.x),
            bottom: most(|point| point.y),
        })
    };
    GraphLayout {
        frames: nodes.iter().enumerate().map(node).collect(),
        routes: edges.iter().enumerate().map(|edge| route(edge).unwrap_or_default()).collect(),
    }
}

/// Rounds each corner from the middle of one stretch to the middle of the next.
fn curve(points: &[Point]) -> Option<String> {
    let (first, last) = (points.first()?, points.last()?);
    let middle =
        |a: &Point, b: &Point| format!("{:.0} {:.0}", a.x.midpoint(b.x), a.y.midpoint(b.y));
    let corners =
        points.windows(3).filter(|corner| corner[0].x != corner[2].x && corner[0].y != corner[2].y);
    let corners = corners.map(|corner| {
        format!(
            "L{}Q{:.0} {:.0} {}",
            middle(&corner[0], &corner[1]),
            corner[1].x,
            corner[1].y,
            middle(&corner[1], &corner[2])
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

/// An arrowhead as a path, because an SVG marker would not take its line's colour.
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
