//! Bounds on what a script may do, well above what job scripts need.

/// Bytes of one script, or of one real file that a script reads.
pub const FILE: u64 = 16 << 20;
/// Bytes of a file that is searched for calls of `srun`.
pub const SOURCE: u64 = 1 << 20;
/// Bytes of one word, and of all that is ever written to files and pipes.
pub const WORD: usize = 16 << 20;
pub const WRITTEN: usize = 256 << 20;
/// Words from one brace expansion or `seq`, and elements of an array.
pub const WORDS: usize = 1_000_000;

/// Nesting as written: of compound commands; of parentheses, `case` and substitutions; and of subscripts. The parser
/// backtracks over the last two kinds, so its time grows exponentially with them.
pub const BLOCKS: usize = 64;
pub const BRACKETS: usize = 12;
pub const SUBSCRIPTS: usize = 3;
/// Operators in one test or arithmetic expression.
pub const OPERATORS: usize = 256;
/// Nesting at run time: of commands within one process, and of processes.
pub const DEPTH: u32 = 128;
pub const GENERATIONS: u32 = 200;

/// Rounds of a `while`, `until` or `for ((;;))` that nothing else can end. A round that calls Slurm counts tenfold.
pub const ROUNDS: u64 = 100_000;
/// The same where a time limit, a counter or the end of its input is likely to.
pub const BOUNDED_ROUNDS: u64 = 1_000_000;
/// Commands run, and processes alive, for one task or timeline entry.
pub const COMMANDS: u64 = 5_000_000;
pub const PROCESSES: u32 = 20_000;
