//! Generates readable regression tests for C projects from compile_commands.json.
