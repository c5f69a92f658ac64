//! The spans of tasks, and the critical path that their `waited_for` fields spell.
//!
//! A command runs several graphs in turn. So that the path leads through them all, a task that needs
//! none of its own graph counts as having waited for the last task of the graph before.

use std::cell::RefCell;

use tracing::Span;

use super::TaskLabel;

thread_local! {
    /// The task that the code on this thread has last waited for.
    static LAST_AWAITED: RefCell<Option<TaskLabel>> = const { RefCell::new(None) };
}

/// Call this before a command, so that its path does not lead into an earlier one of this thread.
pub fn start_critical_path() {
    set_last_awaited(None);
}

pub(super) fn last_awaited() -> Option<TaskLabel> {
    LAST_AWAITED.with_borrow(Clone::clone)
}

pub(super) fn set_last_awaited(task: Option<TaskLabel>) {
    LAST_AWAITED.set(task);
}

/// Does a task's work on the pool, within its span.
pub(super) fn run_task<R: Send>(
    label: &TaskLabel,
    parent: &Span,
    waited_for: Option<&TaskLabel>,
    work: impl FnOnce() -> R + Send,
) -> R {
    let title = |label: &TaskLabel| format!("{} {}", label.kind, label.name).trim_end().to_owned();
    let span = tracing::info_span!(
        parent: parent,
        "task",
        kind = %label.kind,
        name = (!label.name.is_empty()).then(|| display(&label.name)),
        waited_for = waited_for.map(|label| display(title(label))),
    );
    rayon::scope(|_| {
        // A graph within the task goes on from where the task did. The thread may be in the middle
        // of another task, which gets its own value back.
        let interrupted = LAST_AWAITED.replace(waited_for.cloned());
        let result = span.in_scope(work);
        set_last_awaited(interrupted);
        result
    })
}
