//! Changes to arrays and texts. A figure named `_BITS` is that of `Draw::log_uniform`.

use crate::random::{Chance, weighted_choices};

/// Unguided changes make no array longer than this, since long inputs make slow runs and long tests.
pub const LONGEST_ARRAY: u32 = 2048;
/// In bytes, after a text has been put in it.
pub const LONGEST_TEXT: u32 = 2 * LONGEST_ARRAY;

weighted_choices! {
    /// The weights are those for an array of bytes. `InsertElement` stands in for any that does not apply.
    pub enum ArrayChange {
        Resize = 2,
        Remove = 2,
        Repeat = 2,
        /// A string literal of the code.
        PutLiteral = 2,
        /// A piece of a text of another input.
        PutMatesText = 2,
        /// The text of another input follows, after a separator.
        Join = 2,
        /// From some place on, the text is that of another input.
        Cross = 2,
        Bracket = 2,
        InsertElement = 2,
        InsertCharacter = 4,
    }

    pub enum NewLength {
        OneMore = 1,
        /// About a literal of the code, which may be a limit on the length.
        Literal = 1,
        Short = 2,
    }

    /// What makes way for a text that is put in an array.
    pub enum TextPlacement {
        Insert = 1,
        Overwrite = 1,
        ReplaceRest = 1,
    }

    /// How a phrase is made to leave its grammar, for the parser's handling of errors.
    pub enum NearMiss {
        EndText = 1,
        EndPhrase = 1,
        RepeatEnd = 1,
        InsertByte = 1,
    }
}

/// The changes for elements that are not bytes.
pub const ELEMENT_CHANGES: &[(ArrayChange, usize)] = &[
    (ArrayChange::Resize, 2),
    (ArrayChange::Remove, 2),
    (ArrayChange::Repeat, 2),
    (ArrayChange::InsertElement, 8),
];

/// For a pointer, how often the array that holds it is changed, and not the one that it points to.
pub const ARRAY_OF_POINTER: Chance = Chance::one_in(3);
/// How often an array is filled, and not reshaped.
pub const FILL_ARRAY: Chance = Chance::one_in(8);
/// Of the elements in a row that are removed or repeated.
pub const STRETCH_BITS: usize = 4;
/// How often elements are repeated many times, for limits on a length or a depth, and of how many.
pub const REPEAT_MANY: Chance = Chance::one_in(4);
pub const REPEAT_BITS: usize = 10;
pub const SHORT_LENGTH_BITS: usize = 6;
/// How often an array grows by zeros. Mostly it repeats its last element, since a zero ends a string.
pub const GROW_BY_ZEROS: Chance = Chance::one_in(4);
/// In bytes. A longer literal is a message rather than a keyword.
pub const LONGEST_LITERAL: usize = 64;
/// Of the bytes taken from another input's text, and what half of those pieces get on top.
pub const PIECE_BITS: usize = 7;
pub const PIECE_BONUS: u32 = 8;
/// What may stand between two texts that are joined, and how often one does. Lines are the commonest phrases.
pub const SEPARATORS: &[u8] = b"\n\n\n,; /&|.";
pub const JOIN_BY_SEPARATOR: Chance = Chance::new(3, 4);
pub const BRACKETS: [&[u8; 2]; 6] = [b"()", b"[]", b"{}", b"<>", b"\"\"", b"''"];

/// These bound the work of one fill: the bytes that are looked through, the cells that are set, and the
/// null pointers that get objects.
pub const FILLED_BYTES: u32 = 1024;
pub const MOST_FILLED_CELLS: usize = 256;
pub const MOST_FILLED_POINTERS: i128 = 16;
/// How often a fill starts from a new value, and how often each cell gets one of its own.
pub const FILL_FROM_FRESH: Chance = Chance::one_in(3);
pub const FILL_ALL_FRESH: Chance = Chance::one_in(4);

/// How often the search for costly inputs reorders numbers, and of the gap that it leaves between two.
pub const REORDER: Chance = Chance::one_in(2);
pub const REORDER_GAP_BITS: usize = 8;

/// In bytes. Parsing a text by its grammar takes more than linear time.
pub const LONGEST_SENTENCE: usize = 1024;
/// Of the size of a new phrase.
pub const PHRASE_SIZE_BITS: usize = 6;
/// How often the whole text is derived anew, which gets away from its outermost rule.
pub const NEW_SENTENCE: Chance = Chance::one_in(16);
/// How often a phrase is taken from a text, where it may already be known to get far.
pub const BORROW_PHRASE: Chance = Chance::one_in(3);
/// Most texts stay valid, since most of the code lies behind the parser.
pub const LEAVE_GRAMMAR: Chance = Chance::one_in(5);
