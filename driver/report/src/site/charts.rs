//! The coordinates of plots. A template draws them.

use evocov_model::survey::Slope;
use serde::Serialize;

use crate::text::distance;

/// Room for the labels of the axes.
const LEFT: f64 = 52.0;
const BOTTOM: f64 = 40.0;
const EDGE: f64 = 14.0;

#[derive(Default, Serialize)]
pub struct Chart {
    width: f64,
    height: f64,
    /// The plot's left, top, right and bottom.
    frame: [f64; 4],
    pub title: String,
    pub x_title: String,
    /// The coordinate and the label of each tick.
    x_ticks: Vec<(i32, String)>,
    y_ticks: Vec<(i32, String)>,
    /// The CSS class and the SVG data of each path.
    paths: Vec<(String, String)>,
    dots: Vec<Dot>,
}

#[derive(Serialize)]
struct Dot {
    x: i32,
    y: i32,
    class: &'static str,
    title: String,
}

/// Places are given as shares of the plot, from its lower left corner.
impl Chart {
    pub fn new(width: f64, height: f64) -> Self {
        Self {
            width,
            height,
            frame: [LEFT, EDGE, width - 2.0 * EDGE, height - BOTTOM],
            ..Self::default()
        }
    }

    fn place(&self, (x, y): (f64, f64)) -> (i32, i32) {
        let [left, top, right, bottom] = self.frame;
        ((left + x * (right - left)).round() as i32, (bottom - y * (bottom - top)).round() as i32)
    }

    pub fn x_tick(&mut self, x: f64, label: String) {
        let (x, _) = self.place((x, 0.0));
        self.x_ticks.push((x, label));
    }

    pub fn y_tick(&mut self, y: f64, label: String) {
        let (_, y) = self.place((0.0, y));
        self.y_ticks.push((y, label));
    }

    pub fn path(&mut self, class: &str, points: impl Iterator<Item = (f64, f64)>) {
        let mut places = Vec::from_iter(points.map(|point| self.place(point)));
        places.dedup();
        let places = Vec::from_iter(places.iter().map(|(x, y)| format!("{x} {y}")));
        self.paths.push((class.to_owned(), format!("M{}", places.join("L"))));
    }

    /// The distance on a scale that is logarithmic above 1. Values stand evenly, as their steps double.
    pub fn of_slope(slope: &Slope) -> Self {
        let mut chart = Self {
            title: format!("Distance along {}", slope.input),
            x_title: slope.input.clone(),
            ..Self::new(340.0, 170.0)
        };
        let distances = slope
            .points
            .iter()
            .filter_map(|point| point.distance)
            .filter(|amount| amount.is_finite());
        let (top, last) = (distances.fold(1.0, f64::max), slope.points.len() - 1);
        let x = |at: usize| at as f64 / last.max(1) as f64;
        let y = |amount: f64| amount.min(top).ln_1p() / top.ln_1p();
        let brief = |amount: f64| {
            if amount < 1e5 {
                distance((amount * 10.0).round() / 10.0)
            } else {
                format!("{amount:.0e}")
            }
        };
        let mut ticks = vec![0.0, top];
        if top >= 8.0 {
            ticks.push((top.ln_1p() / 2.0).exp_m1().round());
        }
        for tick in ticks {
            chart.y_tick(y(tick), brief(tick));
        }
        let is_apart = |at: &usize| at.abs_diff(slope.own) * 4 > last;
        for at in [0, last].into_iter().filter(is_apart).chain([slope.own]) {
            chart.x_tick(x(at), slope.points[at].value.clone());
        }
        let points = Vec::from_iter(slope.points.iter().enumerate());
        for stretch in
            points.split(|(_, point)| point.distance.is_none()).filter(|stretch| stretch.len() > 1)
        {
            chart.path(
                "slope",
                stretch.iter().filter_map(|(at, point)| Some((x(*at), y(point.distance?)))),
            );
        }
        for (at, point) in points {
            let (class, words) = match point.distance {
                None => ("away", "the condition is not reached".to_owned()),
                Some(amount) if at == slope.own => {
                    ("own", format!("the nearest input, at distance {}", distance(amount)))
                }
                Some(amount) if !point.is_allowed => {
                    ("barred", format!("distance {}, outside the constraints", distance(amount)))
                }
                Some(amount) if point.goes_wrong => {
                    ("barred", format!("distance {}, but the run goes wrong", distance(amount)))
                }
                Some(0.0) => ("hit", "takes the goal".to_owned()),
                Some(amount) => ("plain", format!("distance {}", distance(amount))),
            };
            let (x, y) = chart.place((x(at), point.distance.map_or(1.0, y)));
            chart.dots.push(Dot { x, y, class, title: format!("{}: {words}", point.value) });
        }
        chart
    }
}
