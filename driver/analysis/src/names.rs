//! Every guess that evocov makes from an identifier, with its words and its reasons.
//!
//! A name is only a hint. Each function says what a wrong guess costs, and its caller checks the
//! types. Names that a standard or a tool defines (`malloc`, `setjmp`, `__builtin_*`) are facts and
//! not guesses, so they stay with the code that implements them.

use evocov_model::code::Code;

fn contains_any(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.contains(word))
}

// Parameters.

/// Whether an integer parameter is the length of the buffer before it. A wrong yes ties two
/// inputs together, and a wrong no wastes runs on overflows.
pub fn is_length(parameter: &str) -> bool {
    const PARTS: [&str; 6] = ["len", "size", "count", "cap", "num", "bytes"];
    let name = parameter.to_lowercase();
    // A plain `number` is a value, although `num_items` is a length.
    name == "n" || name == "sz" || (name != "number" && contains_any(&name, &PARTS))
}

/// Whether a text before `...` is a format like that of `printf`.
pub fn is_format(parameter: &str) -> bool {
    contains_any(&parameter.to_lowercase(), &["format", "fmt"])
}

/// Whether a number that a maker takes is the size of something, and not a first guess at how many there will be.
pub fn is_size(parameter: &str) -> bool {
    parameter.contains("size") && !contains_any(parameter, &["initial", "hint"])
}

/// Whether a length counts elements and not bytes. When in doubt the answer is bytes, since a stub
/// that logs the buffer then reads too little at worst.
pub fn counts_elements(length: &str) -> bool {
    length == "n" || (length.contains("count") && !length.contains("byte"))
}

/// Whether a `size_t` after a buffer is a place in it, and so not its length.
pub fn is_position(parameter: &str) -> bool {
    contains_any(parameter, &["off", "pos", "index", "idx"])
}

/// Whether a pointer ends the range that the pointer before it begins, as C++'s iterators do.
/// The search then keeps both in one array.
pub fn ends_range(parameter: &str) -> bool {
    let name = parameter.to_lowercase();
    name.starts_with("end") || name.ends_with("end") || name == "last"
}

/// Whether a pointer that a stub takes may be one end of a range. Neither end need point to a whole
/// object, so the stub then logs nothing of what its pointers point to.
pub fn limits_other_pointers(parameter: &str) -> bool {
    ["end", "limit", "last"].contains(&parameter)
}

/// Whether an integer before a `char **` is the number of words of a command line.
pub fn is_argument_count(function: &str, parameter: &str) -> bool {
    parameter == "argc" || function == "main"
}

/// Whether an integer parameter takes what an earlier call of its protocol has returned.
pub fn is_handle(parameter: &str) -> bool {
    let last_word = parameter.rsplit('_').next().unwrap_or_default();
    ["fd", "handle", "id", "descriptor"].contains(&last_word)
}

// Functions.

/// These words hardly ever mean anything but the end of an object.
const DESTRUCTOR_WORDS: [&str; 8] =
    ["free", "destroy", "dispose", "close", "release", "deinit", "fini", "cleanup"];

/// Whether a function destroys its argument. A wrong yes leaves an invariant unchecked, so only
/// the clearest words count.
pub fn is_destructor(function: &str) -> bool {
    contains_any(&function.to_lowercase(), &DESTRUCTOR_WORDS)
}

/// Whether a caller may expect an object to be unusable after a function. A wrong no reports a use
/// after the end as a fault of the code, so words count that may also be about an element.
pub fn may_be_destructor(function: &str) -> bool {
    is_destructor(function) || contains_any(&function.to_lowercase(), &["delete", "done"])
}

/// Whether a function puts a module or an object in its first state. A wrong yes costs a test a call that
/// it does not need, and a wrong no leaves that call for the search to find.
pub fn is_initialiser(function: &str) -> bool {
    let name = function.to_lowercase();
    let not_initialisers =
        ["finit", "deinit", "uninit", "reinit", "inited", "initialized", "initialised"];
    contains_any(&name, &["init", "setup", "set_up"]) && !contains_any(&name, &not_initialisers)
}

/// The words of an identifier in lower case, as underscores and capitals part them.
fn words(identifier: &str) -> Vec<String> {
    let (mut words, mut is_in_word) = (Vec::<String>::new(), false);
    let mut previous = '_';
    for letter in identifier.chars() {
        is_in_word &= letter != '_' && !(letter.is_uppercase() && previous.is_lowercase());
        if letter != '_' {
            if !std::mem::replace(&mut is_in_word, true) {
                words.push(String::new());
            }
            words.last_mut().expect("a word has begun").extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

/// Whether a caller ends its use of an object or a module with this function. It only ranks the calls
/// of a clean-up, each of which must be seen to give memory back.
pub fn ends_use(function: &str) -> bool {
    let is_last_word =
        |word: &String| ["end", "exit", "shutdown", "terminate", "del"].contains(&word.as_str());
    may_be_destructor(function) || words(function).last().is_some_and(is_last_word)
}

/// Whether a function that gives an object is named for the kind that a parameter wants. It only chooses between
/// makers that a run has shown to do as well.
pub fn is_maker_of(function: &str, parameter: &str) -> bool {
    words(function).last().is_some_and(|kind| words(parameter).last() == Some(kind))
}

/// Whether a function says that it leaves checking its arguments to the caller.
pub fn is_unchecked(function: &str) -> bool {
    words(function).iter().any(|word| ["fast", "unchecked", "unsafe"].contains(&word.as_str()))
}

/// Whether a function gives up one reference to an object. A clean-up prefers it to the destructor.
pub fn drops_reference(function: &str) -> bool {
    contains_any(&function.to_lowercase(), &["decref", "dec_ref", "unref"])
}

/// Whether a hook that returns a `void *` is for allocating. A wrong yes makes a test assert less.
pub fn is_allocator(hook: &str) -> bool {
    hook.to_lowercase().contains("alloc")
}

/// Whether a hook beside an allocator is its counterpart. A wrong yes makes a test assert less.
pub fn is_deallocator(hook: &str) -> bool {
    contains_any(&hook.to_lowercase(), &["free", "dealloc"])
}

/// Whether a function that writes fields may write only those of a cursor or a key of its own. A run
/// must still show that it changes nothing.
pub fn is_lookup(function: &str) -> bool {
    words(function).iter().any(|word| ["get", "find", "lookup", "peek"].contains(&word.as_str()))
}

fn has_word(identifier: &str, wanted: &[&str]) -> bool {
    words(identifier).iter().any(|word| wanted.contains(&word.as_str()))
}

/// Whether a function takes data away from its caller. A wrong yes keeps its stub from writing there.
pub fn sends(function: &str) -> bool {
    let verbs = [
        "send", "sendto", "write", "writer", "transmit", "tx", "put", "set", "program", "publish",
        "print", "output", "enqueue", "push", "post",
    ];
    has_word(function, &verbs)
}

/// Whether a function brings data to its caller. A wrong yes has its stub clear a buffer that nothing had set.
fn receives(function: &str) -> bool {
    has_word(
        function,
        &[
            "read", "reader", "receive", "recv", "recvfrom", "rx", "get", "fetch", "load", "fill",
            "dequeue", "pop",
        ],
    )
}

/// Which way the data behind a pointer parameter goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The function reads it.
    In,
    /// The function fills it.
    Out,
    /// It may do either.
    Both,
    /// It is a handle or the caller's context, whose contents are none of a test's business.
    Neither,
}

/// Which way a stub's buffer is said to go: by the parameter's name, or else by the function's.
pub fn direction(function: &str, parameter: &str) -> Option<Direction> {
    let is_sent = has_word(parameter, &["tx", "src", "source", "cmd", "command", "request"]);
    let is_received = has_word(parameter, &["rx", "dst", "dest", "result", "response", "reply"]);
    match (is_sent, is_received, sends(function), receives(function)) {
        (true, false, ..) | (false, false, true, false) => Some(Direction::In),
        (false, true, ..) | (false, false, false, true) => Some(Direction::Out),
        (false, false, false, false) if !has_word(function, &["transfer", "exchange", "xfer"]) => {
            None
        }
        _ => Some(Direction::Both),
    }
}

/// Whether a function that is given a buffer leaves a string in it. A wrong yes has a stub read on to a terminator.
pub fn makes_string(function: &str) -> bool {
    ["strcpy", "strcat", "strlcpy", "strlcat", "strftime"].contains(&function)
        || function.ends_with("printf")
}

/// Whether a function or a counter gives the time since some start. A wrong yes keeps its values from falling.
pub fn is_clock(name: &str) -> bool {
    let units = ["tick", "ticks", "systick", "millis", "micros", "jiffies", "uptime", "now"];
    let spans = [
        "per",
        "period",
        "freq",
        "frequency",
        "rate",
        "left",
        "remaining",
        "timeout",
        "prio",
        "priority",
    ];
    has_word(name, &units) && !has_word(name, &spans)
}

/// The same for a variable that the project only ever increments, for which a weaker hint will do.
pub fn may_be_clock(name: &str) -> bool {
    is_clock(name)
        || has_word(name, &["time", "clock", "ms", "msec", "us", "seconds", "milliseconds"])
}

/// Whether a function's name says what it returns. This only chooses the name of a variable.
pub fn is_getter(function: &str) -> bool {
    words(function).iter().rev().skip(1).any(|word| word == "get")
}

/// A name for what a function returns: `size` for `list_get_size`. What comes before the first underscore
/// is taken for a prefix.
pub fn what_is_given(function: &str) -> String {
    let mut words = words(function.split_once('_').map_or(function, |(_, rest)| rest));
    if let Some(at) = words.iter().rposition(|word| word == "get") {
        words.drain(..=at);
    }
    if words.is_empty() { "value".to_owned() } else { words.join("_") }
}

/// Whether a function overwrites all that its first argument points to. Projects and compilers
/// give `memset` prefixes of their own.
pub fn fills_memory(function: &str) -> bool {
    function.ends_with("memset")
}

/// Whether a function of three arguments treats two of them as bytes, as `memcpy` and `memcmp` do.
/// This only chooses the words that explain a difference between toolchains.
pub fn handles_raw_bytes(function: &str) -> bool {
    function.contains("mem")
}

/// Whether a library function that is given a buffer brings nothing from outside the program into it. A wrong no
/// shows a finding that needs data which no caller has.
pub fn computes_only(function: &str) -> bool {
    handles_raw_bytes(function) || function.starts_with("str") || makes_string(function)
}

/// Whether a function with a format writes to its further arguments, as `scanf` does. A stub then
/// does not log them as strings.
pub fn is_scanner(function: &str) -> bool {
    function.to_lowercase().contains("scan")
}

/// Whether a function is what a failed assertion calls: the C libraries' `__assert_fail` and its
/// kin, or the `reach_error` of verification tasks. The user names others in `evocov.toml`.
pub fn is_assertion_handler(function: &str) -> bool {
    function.starts_with("__assert") || function == "reach_error"
}

/// Whether a name is the compiler's or the C library's own, as the standard lets them claim. Such
/// a function gets no mutant and no blame, and such a field differs from target to target.
pub fn is_reserved(name: &str) -> bool {
    name.starts_with("__")
}

// Types.

/// Whether an integer type of 64 bits has that width on every target. Once it is compiled, only
/// its name tells it from a `long`, which shrinks with pointers.
pub fn has_64_bits_everywhere(type_name: &str) -> bool {
    contains_any(type_name, &["64", "long long", "intmax"])
}

// Headers.

/// Whether the path of a header, or the name of a namespace, keeps it from the project's callers.
/// A wrong yes makes tests internal, and a wrong no lets public tests depend on what may change.
pub fn is_private(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_private_word = |word: &str| {
        let endings = ["priv", "impl", "internal", "internals"];
        endings.iter().any(|ending| word.ends_with(ending)) || ["detail", "details"].contains(&word)
    };
    // Qt's convention is `widget_p.h`.
    contains_any(&name, &["private", "_p.h"])
        || name.split(|letter: char| !letter.is_alphabetic()).any(is_private_word)
}

/// Whether a program is there to show or to try a library, by the path of its source. A wrong no hides the findings
/// that need what this program does not pass.
pub fn is_example(path: &str) -> bool {
    let is_such = |word: &str| {
        ["test", "example", "sample", "demo", "bench", "fuzz", "tool"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    path.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_such)
}

// The project's own tests, which get no tests themselves.

/// Whether an `#include` line names a test framework of C++.
pub fn includes_test_framework(directive: &str) -> bool {
    // `gtest_prod.h` is for the product's own classes, which name tests as their friends.
    contains_any(directive, &["gtest/", "gmock/", "catch2/", "catch.hpp"])
        && !directive.contains("gtest_prod.h")
}

/// Whether a unit has the names of Unity, GoogleTest, Catch2 or doctest.
pub fn uses_test_framework(code: &Code) -> bool {
    let defines = |name: &str| code.macros.contains(name);
    code.declared.contains_key("UnityBegin")
        || defines("GTEST_TEST")
        || defines("INTERNAL_CATCH_TESTCASE")
        || (defines("DOCTEST_TEST_CASE") && !defines("DOCTEST_CONFIG_DISABLE"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(guess: impl Fn(&str) -> bool, accepted: &str, rejected: &str) {
        for name in accepted.split(' ') {
            assert!(guess(name), "`{name}` should be accepted");
        }
        for name in rejected.split(' ') {
            assert!(!guess(name), "`{name}` should be rejected");
        }
    }

    #[test]
    fn lengths() {
        check(is_length, "n N sz len bufLen num_items capacity nbytes", "number name flags index");
        check(counts_elements, "n count item_count", "len size byte_count");
        check(is_position, "offset pos start_index idx", "len n");
    }

    #[test]
    fn ranges() {
        check(ends_range, "end End end_ptr textEnd last", "begin first last_name");
        check(limits_other_pointers, "end limit last", "begin sender");
    }

    #[test]
    fn handles_go_by_their_last_word() {
        check(is_handle, "fd file_handle timer_id descriptor", "width valid id_count");
    }

    #[test]
    fn a_command_line_is_known_by_either_name() {
        assert!(is_argument_count("parse_options", "argc") && is_argument_count("main", "ac"));
        assert!(!is_argument_count("join", "count"));
    }

    #[test]
    fn destructors() {
        check(is_destructor, "list_free TreeDestroy dispose", "list_delete is_done list_new");
        check(
            may_be_destructor,
            "list_free list_dispose NodeDelete parser_done",
            "list_new list_push",
        );
    }

    #[test]
    fn initialisers() {
        check(
            is_initialiser,
            "lwip_init Model_initialize bzCompressInit setup",
            "is_finite uart_deinit is_initialized step",
        );
    }

    #[test]
    fn endings() {
        check(ends_use, "list_free deflateEnd net_shutdown", "list_append end_of_line model");
        check(is_getter, "cJSON_GetErrorPtr user_get_name", "table_get target_name");
        check(is_lookup, "table_get TreeFind", "json_integer_set forget");
        check(drops_reference, "json_decref g_object_unref", "json_incref");
        check(is_allocator, "fake_zalloc fake_Malloc", "fake_lookup");
        check(is_deallocator, "fake_zfree fake_deallocate", "fake_allocate");
        let given =
            ["cJSON_GetArraySize", "cJSON_IsEmpty", "table_get", "uptime"].map(what_is_given);
        assert_eq!(given, ["array_size", "is_empty", "value", "uptime"]);
    }

    #[test]
    fn other_functions() {
        check(fills_memory, "memset __builtin_memset os_memset", "memcpy memset_count");
        check(handles_raw_bytes, "memcpy __builtin_memcmp", "strcpy");
        check(is_reserved, "__builtin_trap __pad", "_private a__b");
        check(is_scanner, "sscanf UART_Scanf", "printf");
        check(is_assertion_handler, "__assert_fail __assert_func reach_error", "assert_valid");
    }

    #[test]
    fn types_of_fixed_width() {
        check(has_64_bits_everywhere, "uint64_t u64 intmax_t", "long size_t intptr_t");
        assert!(has_64_bits_everywhere("unsigned long long"));
    }

    #[test]
    fn private_headers() {
        check(
            is_private,
            "src/yaml_private.h Internal/a.h pngpriv.h ring-impl.h lib/detail/a.hpp a_p.h detail",
            "include/ring.h simple.h privilege.h detailed_log.h international.h implicit.h",
        );
    }

    #[test]
    fn test_sources() {
        check(includes_test_framework, "<gtest/gtest.h> catch.hpp", "<gtest/gtest_prod.h> catch.h");
        let with_macros = |names: &[&str]| Code {
            macros: names.iter().map(|name| name.to_string()).collect(),
            ..Code::default()
        };
        assert!(uses_test_framework(&with_macros(&["DOCTEST_TEST_CASE"])));
        let disabled = with_macros(&["DOCTEST_TEST_CASE", "DOCTEST_CONFIG_DISABLE"]);
        assert!(!uses_test_framework(&disabled));
    }
}
