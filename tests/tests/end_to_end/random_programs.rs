//! Random C, to hold the solver's reading of it against what it does when it runs.
//!
//! Each function mixes its variables into a hash and then branches on bits of that. Where its inputs
//! are pinned, just one side of each such branch can be taken, and a misread operator shows as a proof
//! against the wrong one.

const INTEGERS: [&str; 9] = [
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
];
const CONSTANTS: [&str; 14] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "-1",
    "-5",
    "100",
    "255",
    "128",
    "65535u",
    "0x7fffffff",
    "0x80000000u",
    "-4000000000L",
];
const PLACES: [&str; 16] = [
    "v0",
    "v1",
    "v2",
    "v3",
    "g",
    "*p",
    "*q",
    "s.low",
    "s.sign",
    "s.wide",
    "s.inner.x",
    "r->flag",
    "u.word",
    "u.half[1]",
    "u.bytes[2]",
    "kept",
];

const PRELUDE: &str = "\
struct bits { unsigned low : 3; int sign : 5; _Bool flag : 1; long wide : 40; struct { short x, y; } inner; };
union pun { unsigned word; unsigned short half[2]; signed char bytes[4]; };
static const short table[4] = { 3, -200, 7 };
int g;
static int twice(int *to, short by) { *to += by; if (by < 0) return *to; g ^= 5; return by; }
static struct bits changed(struct bits it, unsigned char by) { it.low += by; it.inner.y = it.sign; return it; }
";

pub struct Writer {
    state: u64,
    labels: u32,
}

impl Writer {
    pub fn program(seed: u64, functions: usize) -> String {
        let mut writer = Self { state: seed, labels: 0 };
        PRELUDE.to_owned()
            + &String::from_iter((0..functions).map(|number| writer.function(number)))
    }

    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % count
    }

    fn pick(&mut self, from: &[&str]) -> String {
        from[self.below(from.len())].to_owned()
    }

    fn place(&mut self) -> String {
        match self.below(6) {
            0 => format!("a[({}) & 3]", self.value(0)),
            _ => format!("({})", self.pick(&PLACES)),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.below(4) == 0 { self.pick(&CONSTANTS) } else { self.pick(&PLACES) };
        };
        let [a, b] = [(); 2].map(|()| format!("({})", self.value(depth)));
        match self.below(14) {
            0..3 => format!("{a} {} {b}", self.pick(&["+", "-", "&", "|", "^"])),
            3 => format!("{a} {} {b}", self.pick(&["<", "<=", ">", ">=", "==", "!="])),
            4 => format!("{a} {} {b}", self.pick(&["&&", "||"])),
            5 => format!("{a} {} ({b} & 31)", self.pick(&["<<", ">>"])),
            6 => format!("(short){a} {} (({b} & 14) - 7)", self.pick(&["/", "%", "*"])),
            7 if self.below(2) == 0 => format!("{a} {}", self.pick(&["/ 2", "/ 16", "% 8", "% 1"])),
            7 => format!("{}{a}", self.pick(&["-", "~", "!"])),
            8 => format!("({}){a}", self.pick(&INTEGERS)),
            9 => format!("{a} ? {b} : {}", self.place()),
            10 => format!("table[{a} & 3] + \"xy\\377\"[{b} & 3]"),
            11 => format!("(int)((float)(signed char){a} {} 0.75f)", self.pick(&["+", "-", "<"])),
            12 => format!("&a[{a} & 3] - &a[{b} & 1]"),
            _ => self.place(),
        }
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) -> String {
        let (place, value) = (self.place(), self.value(2));
        let kind = self.below(if depth == 0 { 8 } else { 15 });
        let mut block = |is_in_loop| {
            format!(
                "{{ {} {} }}",
                self.statement(depth - 1, is_in_loop),
                self.statement(depth - 1, is_in_loop)
            )
        };
        let (i, label) = (format!("i{depth}"), |this: &mut Self| {
            this.labels += 1;
            format!("l{}", this.labels)
        });
        match kind {
            0 | 1 => format!("{place} = {value};"),
            2 => format!("{place} {} {value};", self.pick(&["+=", "-=", "&=", "|=", "^="])),
            3 => format!("h += {place}{};", self.pick(&["++", "--", " >>= 2", " <<= 3", " /= -3"])),
            4 => format!(
                "p = ({value}) ? {} : {};",
                self.pick(&["&g", "&a[1]", "q"]),
                self.pick(&["&own", "a + 2", "p"])
            ),
            5 => format!("h += twice({}, {value});", self.pick(&["p", "q", "&g", "a"])),
            6 => format!("s = changed(*r, {value});"),
            7 if is_in_loop => format!("if (({value}) & 1) {};", self.pick(&["break", "continue"])),
            7 => format!("h ^= {value};"),
            8 | 9 => format!("if ({value}) {} else {}", block(is_in_loop), block(is_in_loop)),
            10 => format!(
                "for (int {i} = 0, n = ({value}) & {}; {i} < n; {i}++) {}",
                [3, 15][depth as usize % 2],
                block(true)
            ),
            11 => format!("{{ int {i} = 0; do {} while (++{i} < 2); }}", block(true)),
            12 => format!(
                "switch (({value}) & 7) {{ case 1: {} case 2 ... 4: {} break; default: {} case 0: h++; }}",
                block(is_in_loop),
                block(is_in_loop),
                block(is_in_loop)
            ),
            13 => {
                let (skipped, label) = (block(is_in_loop), label(self));
                format!("if ({value}) goto {label}; {skipped} {label}: h++;")
            }
            _ => {
                let (repeated, label) = (block(is_in_loop), label(self));
                format!("{{ int {i} = 0; {label}: {repeated} if ({i}++ < 1) goto {label}; }}")
            }
        }
    }

    fn function(&mut self, number: usize) -> String {
        let [x, y] =
            [(); 2].map(|()| self.pick(&["0", "1", "-3", "77", "-129", "40000", "-2147483647"]));
        // Pinned inputs are Z3's to work out, constants the solver's own, and free ones may alias.
        let start = match number % 3 {
            0 => format!("if (x != {x} || y != {y}) return 0; g = x; q = &own; kept = 0;"),
            1 => format!("x = {x}; y = {y}; g = x; q = &own; kept = 0;"),
            _ => "if (!q) return 0; if (y & 1) q = &g;".to_owned(),
        };
        let variables = String::from_iter((0..4).map(|number| {
            format!("{} v{number} = {};\n", self.pick(&INTEGERS), ["x", "y", "x - y", "9"][number])
        }));
        let body = String::from_iter((0..4).map(|_| self.statement(2, false) + "\n"));
        let mixed = String::from_iter(
            PLACES
                .iter()
                .chain(&["a[0]", "a[1]", "a[2]", "s.inner.y"])
                .map(|place| format!("h = (h << 3 | h >> 61) ^ ({place});\n")),
        );
        let bits = String::from_iter((0..8).map(|bit| format!("if (h >> {bit} & 1) x++;\n")));
        format!(
            "int f{number}(int x, int y, int *q)\n{{\nstatic int kept; int own = y; {start}\n{variables}\
             int a[4] = {{ x, 2 }}, *p = &own; unsigned long h = 0; union pun u; u.word = y;\n\
             struct bits s = {{ x, y, x, y, {{ 1, -1 }} }}, *r = &s;\n\
             {body}{mixed}h ^= h >> 32; h ^= h >> 16; h ^= h >> 8; x = 0;\n{bits}return x;\n}}\n"
        )
    }
}
